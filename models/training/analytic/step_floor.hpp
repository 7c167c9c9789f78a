// The best that a layout could do under any schedule, sharding, batch and wide area: its layers
// at their own pace, with no bubble, no exchange of gradients and no tokens wasted by averaging. A
// search skips the layouts whose best is worse than a plan that it already has.
#pragma once

#include <optional>

#include "models/training/analytic/layer_cost.hpp"
#include "models/training/plan/fleet.hpp"

namespace isopleth::training {

class StepFloor {
 public:
  /// Empty unless a shorter step is what the goal asks for.
  static std::optional<StepFloor> for_goal(MetricKey metric, bool maximize);

  bool let_vary(std::size_t parameter);
  /// Call it when the LLM or the constants change.
  void forget_losses() { batch_tokens_ = 0; }

  /// Of the goal's metric, for equal islands. NaN where nothing can be promised.
  double best(const Point& point, const IslandPlan& plan, const LayerTimes& layers);
  /// For a layout that cannot run.
  [[nodiscard]] double worst() const { return is_rate() ? -unbounded : unbounded; }

 private:
  enum class Goal { step, days, cost, tokens, tokens_per_island, tokens_per_gpu, mfu };

  explicit StepFloor(Goal goal) : goal_(goal) {}
  [[nodiscard]] bool is_rate() const { return goal_ >= Goal::tokens; }
  double least_tokens(const Work& work, const IslandPlan& plan);

  const Inputs* in_ = &declarations().in;
  Goal goal_;
  Reliability reliability_;
  Interruptions lost_;
  bool batch_varies_ = false;
  /// The last run whose overhead was found.
  double tokens_ = 0, batch_tokens_ = 0, token_overhead_ = 0;
};

}  // namespace isopleth::training
