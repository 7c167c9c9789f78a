// Robust least squares with a prior and bounds, by Levenberg and Marquardt's method.
#pragma once

#include <functional>
#include <optional>

#include <Eigen/Core>

namespace isopleth {

/// The unknowns are in units of their priors: each is expected near zero, give or take one.
struct LeastSquares {
  /// Brings `residuals` up to date. Where `changed` is given, only that unknown has moved since.
  std::function<void(const Eigen::VectorXd& unknowns, std::optional<std::size_t> changed,
                     Eigen::VectorXd& residuals)>
      update;
  /// For each residual. A weight of one is one independent measurement.
  Eigen::VectorXd weights;
  /// A typical residual. Much larger ones count for little, so that outliers do not steer.
  double scale = 1;
  Eigen::VectorXd lower;
  Eigen::VectorXd upper;
  /// For derivatives.
  double difference_step = 0;
};

struct Solution {
  Eigen::VectorXd unknowns;
  /// Near the identity where the data say nothing.
  Eigen::MatrixXd covariance;
};

Solution solve(const LeastSquares& problem);

}  // namespace isopleth
