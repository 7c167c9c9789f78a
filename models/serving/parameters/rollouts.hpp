// A batch of rollouts for reinforcement learning, and a change of layout for its long tail.
#pragma once

#include <optional>

#include "models/serving/parameters/layout.hpp"

namespace isopleth::serving {

struct RolloutSettings {
  std::optional<Count> prompts;
  Count group_size = 1;
  double switch_at = 0;
  Seconds switch_time = 0;
  OwnLayout tail;

  [[nodiscard]] bool switches() const { return prompts && switch_at > 0; }
};

class RolloutParameters {
  ParameterGroup group_;

  Key<Count> rollout_prompts_ = group_.add_count(
      setup_stage, most_requests,
      {.name = "rollout_prompts",
       .meaning = "Prompts in a batch of rollouts, which all start at once and end at a barrier",
       .otherwise = "another load",
       .is_circumstance = true});
  Key<Count> group_size_ = group_.add_count(load_stage, most_ways,
                                            {.name = "group_size",
                                             .meaning = "Rollouts of each prompt",
                                             .fallback = "8",
                                             .is_circumstance = true});
  Key<double> switch_at_ = group_.add<double>(
      setup_stage,
      {.name = "switch_at",
       .meaning = "The share of rollouts still unfinished when the GPUs change to the tail's "
                  "layout; 0 for never",
       .minimum = 0,
       .maximum = 1,
       .fallback = "0"});
  Key<double> switch_time_ = group_.add<double>(
      load_stage,
      {.name = "switch_time",
       .meaning = "How long that change stops all GPUs; contexts are then computed again",
       .unit = "s",
       .minimum = 0,
       .maximum = 1e6,
       .fallback = "10 s",
       .is_circumstance = true});
  OwnLayoutParameters tail_{group_, "tail", "the layout after the switch"};

 public:
  explicit RolloutParameters(ModelSpec& spec) : group_{spec, "Rollouts"} {}

  [[nodiscard]] RolloutSettings read(const Point& point) const {
    return {.prompts = point.find(rollout_prompts_),
            .group_size = point[group_size_],
            .switch_at = point[switch_at_],
            .switch_time = point[switch_time_],
            .tail = tail_.read(point)};
  }

  void explain(Explanation& result, const Point& point) const {
    result.moot_if(!point.has(rollout_prompts_), "there are no rollout_prompts", group_size_,
                   switch_at_);
    if (read(point).switches()) return;
    const char* because = "the layout does not switch";
    result.moot_if(true, because, switch_time_);
    tail_.explain_unused(result, because);
  }
};

}  // namespace isopleth::serving
