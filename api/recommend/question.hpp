// What the user asks of `recommend`, apart from the parameters that they fix.
#pragma once

#include "api/recommend.hpp"
#include "models/core/planner.hpp"

namespace isopleth::api {

struct AskedQuestion {
  /// Files have their whole paths, so that they are found from the study's folder too.
  Assignments fixed;
  std::vector<std::string> gpu_kinds;
  std::optional<Count> gpus;
  std::optional<Seconds> deadline;
  /// The choices of the job in `from`.
  std::optional<Assignments> present;
};

AskedQuestion read_question(const Context& context, const RecommendQuery& query);

/// Each as `name=value`.
std::vector<std::string> words_of(const Assignments& assignments);

}  // namespace isopleth::api
