// Someone's command for a job: which framework it starts, with what flags, on how many GPUs.
#pragma once

#include <optional>

#include "models/core/point_request.hpp"
#include "models/training/cost/framework.hpp"
#include "models/training/deploy/flags.hpp"

namespace isopleth::training {

struct JobCommand {
  Framework framework = Framework::megatron;
  NamedArguments arguments{};
  /// The words that cannot be resolved, and may hold flags.
  std::vector<std::string> strays{};
  /// NaN where the script does not show them.
  double servers = no_value, gpus_each = no_value;
  /// The here-documents of the script, by the files that they write.
  std::map<std::string, ShellWord> documents{};
};

/// The reading of one file.
struct JobReading {
  const InputFile& file;
  PointRequest& request;
  std::vector<std::string>& notices;
  PlanValues carried{};

  /// As the user gives it; empty if they do not.
  [[nodiscard]] std::string given(std::string_view parameter) const;
  /// Those of the user, or else of the command; NaN if neither says.
  [[nodiscard]] double gpus(const JobCommand& command) const;
  void warn_if(bool condition, const std::string& what) const;

  /// Puts the user's value in place of an argument's that cannot be resolved, or asks for it.
  void resolve(NamedArguments& arguments, const Synonym& parameter) const;
  /// Warns of the arguments that no one has asked for, but for those that have one of the
  /// `harmless` pieces in their names, and of words that cannot be resolved.
  void warn_of_rest(const JobCommand& command, std::string_view harmless) const;
};

/// The last in the script that starts a framework. Throws an `InputError` if none does.
JobCommand find_job_command(const JobReading& reading);

}  // namespace isopleth::training
