#include "analysis/calibration/least_squares.hpp"

#include <Eigen/Cholesky>

namespace isopleth {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int most_iterations = 80;
constexpr double most_damping = 1e8;
constexpr double converged = 1e-4;

/// Soft L1 counts large residuals linearly, and finds its way from far off. Cauchy's loss all but
/// ignores them, which is right for a stalled run but only safe from close by.
enum class Loss { soft_l1, cauchy };

VectorXd residuals_at(const LeastSquares& problem, const VectorXd& unknowns) {
  VectorXd residuals(problem.weights.size());
  problem.update(unknowns, std::nullopt, residuals);
  return residuals;
}

Eigen::ArrayXd softening(const LeastSquares& problem, const VectorXd& residuals) {
  return (1 + (residuals / problem.scale).array().square()).sqrt();
}

double cost(const LeastSquares& problem, Loss loss, const VectorXd& unknowns,
            const VectorXd& residuals) {
  const Eigen::ArrayXd soft = softening(problem, residuals);
  const Eigen::ArrayXd losses = loss == Loss::cauchy ? soft.log().eval() : (soft - 1).eval();
  return 2 * (problem.weights.array() * losses).sum() + unknowns.squaredNorm();
}

struct NormalEquations {
  MatrixXd curvature;
  VectorXd gradient;
};

NormalEquations linearise(const LeastSquares& problem, Loss loss, const VectorXd& unknowns,
                          const VectorXd& residuals) {
  MatrixXd jacobian(residuals.size(), unknowns.size());
  for (Eigen::Index i = 0; i < unknowns.size(); ++i) {
    const double step = unknowns[i] + problem.difference_step > problem.upper[i]
                            ? -problem.difference_step
                            : problem.difference_step;
    VectorXd moved = residuals;
    problem.update(unknowns + step * VectorXd::Unit(unknowns.size(), i),
                   static_cast<std::size_t>(i), moved);
    jacobian.col(i) = (moved - residuals) / step;
  }
  const VectorXd trust = problem.weights.array() /
                         softening(problem, residuals).pow(loss == Loss::cauchy ? 2 : 1) /
                         (problem.scale * problem.scale);
  const MatrixXd weighted = jacobian.transpose() * trust.asDiagonal();
  return {.curvature = weighted * jacobian + MatrixXd::Identity(unknowns.size(), unknowns.size()),
          .gradient = weighted * residuals + unknowns};
}

/// An unknown that presses against its bound stays out of the step.
void hold_at_bounds(NormalEquations& equations, const LeastSquares& problem,
                    const VectorXd& unknowns) {
  for (Eigen::Index i = 0; i < unknowns.size(); ++i) {
    const bool presses = equations.gradient[i] < 0 ? unknowns[i] >= problem.upper[i]
                                                   : unknowns[i] <= problem.lower[i];
    if (!presses) continue;
    equations.curvature.row(i).setZero();
    equations.curvature.col(i).setZero();
    equations.curvature(i, i) = 1;
    equations.gradient[i] = 0;
  }
}

VectorXd descend(const LeastSquares& problem, Loss loss, VectorXd unknowns) {
  const MatrixXd identity = MatrixXd::Identity(unknowns.size(), unknowns.size());
  VectorXd residuals = residuals_at(problem, unknowns);
  double damping = 1;
  for (int iteration = 0; iteration < most_iterations && damping < most_damping; ++iteration) {
    NormalEquations equations = linearise(problem, loss, unknowns, residuals);
    hold_at_bounds(equations, problem, unknowns);
    const double before = cost(problem, loss, unknowns, residuals);
    while (damping < most_damping) {
      const VectorXd step =
          (equations.curvature + damping * identity).ldlt().solve(equations.gradient);
      const VectorXd trial = (unknowns - step).cwiseMax(problem.lower).cwiseMin(problem.upper);
      const VectorXd trial_residuals = residuals_at(problem, trial);
      if (!(cost(problem, loss, trial, trial_residuals) < before)) {
        damping *= 4;
        continue;
      }
      unknowns = trial;
      residuals = trial_residuals;
      damping /= 4;
      break;
    }
    if (before - cost(problem, loss, unknowns, residuals) < converged * before) break;
  }
  return unknowns;
}

}  // namespace

Solution solve(const LeastSquares& problem) {
  const Eigen::Index count = problem.lower.size();
  const VectorXd unknowns =
      descend(problem, Loss::cauchy, descend(problem, Loss::soft_l1, VectorXd::Zero(count)));
  const MatrixXd curvature =
      linearise(problem, Loss::cauchy, unknowns, residuals_at(problem, unknowns)).curvature;
  return {.unknowns = unknowns,
          .covariance = curvature.ldlt().solve(MatrixXd::Identity(count, count))};
}

}  // namespace isopleth
