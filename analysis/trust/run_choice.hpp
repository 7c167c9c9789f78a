// Chooses the runs whose measurement would most narrow the predictions of some plans. Near the
// profile's constants, the logarithm of a metric is linear in theirs, so what a measurement leaves
// of their covariance is known before it is made.
#pragma once

#include "models/core/context.hpp"

namespace isopleth {

struct RunOnOffer {
  PointValues point;
  /// In any unit. Of runs that are about as useful, the cheapest is taken.
  double cost = 0;
};

struct RunQuestion {
  std::vector<PointValues> plans;
  /// The metrics that are asked of the plans, and those that a run would measure.
  std::vector<std::size_t> answers, measured;
  std::vector<RunOnOffer> offers;
  std::size_t runs = 0;
};

struct RunChoice {
  struct Run {
    std::size_t offer;
    /// The constants in which it removes most of the answers' variance.
    std::vector<std::string> pins;
  };
  /// The most useful first.
  std::vector<Run> runs;
  /// For each answer, the standard deviation that the constants give its logarithm, in the median
  /// plan.
  std::vector<double> before, after;
};

RunChoice choose_runs(const Model& model, const RunQuestion& question, const Context& context);

}  // namespace isopleth
