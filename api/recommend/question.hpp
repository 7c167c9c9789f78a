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
  /// Empty where `fixed` has a framework or engine that can launch such plans. Where the user names
  /// none, it is the first that can, so that what is confirmed is what will run.
  std::string why_no_launch;
};

AskedQuestion read_question(const Context& context, const RecommendQuery& query);

/// Each as `name=value`.
std::vector<std::string> words_of(const Assignments& assignments);

}  // namespace isopleth::api
