// Which metrics are worked out from the time of a step, and when.
#pragma once

#include <vector>

#include "models/training/results/run_length.hpp"
#include "models/training/results/step_timing.hpp"

namespace isopleth::training {

/// Fills in every metric, or rules the plan out if failures leave it no time to work.
class Reporter {
 public:
  /// The loss, the power and the intervals are left out unless they are among the `wanted` metrics.
  explicit Reporter(const std::vector<std::size_t>& wanted);

  /// Call it when the LLM or the constants change.
  void forget_losses() { timer_.forget_losses(); }

  void report(const Point& point, const Fleet& fleet, const WideArea& wan, const StepTiming& timing,
              Outcome& outcome);

  /// If these are all among the step, its tokens a second, the days and the cost, `report` gives no
  /// others from now on, and leaves them to `report_rest`.
  void be_brief(const std::vector<std::size_t>& metrics);
  [[nodiscard]] bool is_brief() const { return is_brief_; }
  void report_rest(const Point& point, const Fleet& fleet, const WideArea& wan,
                   const StepTiming& timing, Outcome& outcome);

  [[nodiscard]] bool wants_loss() const { return wants_loss_; }
  [[nodiscard]] bool wants_power() const { return wants_power_; }
  [[nodiscard]] bool wants_intervals() const { return wants_intervals_; }
  [[nodiscard]] RunTimer& timer() { return timer_; }

 private:
  const Declarations& declared_ = declarations();
  const Outputs& out_ = declared_.out;
  bool wants_loss_, wants_power_, wants_intervals_;
  bool is_brief_ = false, needs_cost_ = true;
  RunTimer timer_;
  Intervals intervals_{declared_.spec};
  Features features_;
};

}  // namespace isopleth::training
