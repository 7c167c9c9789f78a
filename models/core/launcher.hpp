// Between a model's plans and the software that runs them: a plan as a command, and back.
#pragma once

#include "models/core/point_request.hpp"
#include "models/core/text.hpp"

namespace isopleth {

struct LaunchScript {
  /// As its parameter names it, and the release whose source the flags were checked against.
  std::string software, version;
  /// For a POSIX shell.
  std::string text;
  std::vector<std::string> notices{};
};

struct Launcher {
  /// The plan is feasible. `checkpoint` is the user's name or path for the weights, or empty.
  /// Throws an `InputError` that names whatever the software cannot express.
  LaunchScript (*write)(PointRequest& plan, const std::string& checkpoint);

  /// The parameters that a command or a config settles. What the user has `given` wins over them.
  std::vector<Assignment> (*read)(const InputFile& file, PointRequest& given,
                                  std::vector<std::string>& notices);
};

}  // namespace isopleth
