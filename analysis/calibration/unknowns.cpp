#include "analysis/calibration/unknowns.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace isopleth {

Unknowns::Unknowns(const ModelSpec& spec, std::vector<ConstantsAt> starts,
                   const std::vector<bool>& is_fitted)
    : spec_(spec), starts_(std::move(starts)) {
  for (const ConstantsAt& start : starts_)
    has_factors_ = has_factors_ || start.stack != starts_.front().stack;
  for (std::size_t constant = 0; constant < is_fitted.size(); ++constant) {
    if (is_fitted[constant]) add(constant);
  }
}

/// One for all runs, or one for each architecture where the constant differs by architecture. Where
/// it differs by stack, each stack's factor is one more.
void Unknowns::add(std::size_t constant) {
  constexpr double rounding = 1e-9;
  const Constant& declared = spec_.constants[constant];
  std::map<Platform, double> values;
  std::map<Platform, double> factors;
  for (const ConstantsAt& start : starts_) {
    const double factor = has_factors_ ? start.factors[constant] : 1;
    values[{.architecture = start.architecture}] = start.values[constant] / factor;
    if (has_factors_ && !start.stack.empty() && (declared.per_stack || factor != 1))
      factors[{.stack = start.stack}] = factor;
  }
  const double first = values.begin()->second;
  const bool differs = std::ranges::any_of(
      values, [&](const auto& entry) { return std::abs(entry.second - first) > rounding * first; });
  if (!differs && !declared.per_architecture) values = {{{}, first}};
  if (first > 0) values.merge(factors);
  for (const auto& [scope, start] : values) {
    if (start > 0) unknowns_.push_back({.constant = constant, .scope = scope, .start = start});
  }
}

/// A factor has no range of its own.
Unknowns::Range Unknowns::range_of(const FittedConstant& unknown) const {
  const Constant& declared = spec_.constants[unknown.constant];
  if (!unknown.scope.stack.empty()) return {0, std::numeric_limits<double>::infinity()};
  return {std::max(0.0, declared.minimum), declared.maximum};
}

Eigen::VectorXd Unknowns::bounds(double Range::* end) const {
  Eigen::VectorXd result(count());
  std::ranges::transform(unknowns_, result.begin(), [&](const FittedConstant& unknown) {
    return std::log(range_of(unknown).*end / unknown.start) /
           spec_.constants[unknown.constant].spread;
  });
  return result;
}

bool Unknowns::bears_on(std::size_t unknown, std::size_t run) const {
  const Platform& scope = unknowns_[unknown].scope;
  const ConstantsAt& start = starts_[run];
  return (scope.architecture.empty() || scope.architecture == start.architecture) &&
         (scope.stack.empty() || scope.stack == start.stack);
}

std::vector<double> Unknowns::values_at(const Eigen::VectorXd& position) const {
  std::vector<double> values(unknowns_.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [least, most] = range_of(unknowns_[i]);
    const double factor = std::exp(spread_of(i) * position[static_cast<Eigen::Index>(i)]);
    values[i] = std::clamp(unknowns_[i].start * factor, least, most);
  }
  return values;
}

std::vector<double> Unknowns::constants_of(std::size_t run,
                                           const std::vector<double>& values) const {
  std::vector<double> constants = starts_[run].values;
  for (std::size_t i = 0; i < unknowns_.size(); ++i) {
    if (bears_on(i, run)) constants[unknowns_[i].constant] *= values[i] / unknowns_[i].start;
  }
  for (std::size_t i = 0; i < constants.size(); ++i)
    constants[i] = std::clamp(constants[i], spec_.constants[i].minimum, spec_.constants[i].maximum);
  return constants;
}

Calibration Unknowns::describe(const Eigen::VectorXd& position,
                               const Eigen::MatrixXd& covariance) const {
  // Pinned means that the data removed half of the prior's variance.
  constexpr double pinned_uncertainty = 0.707;
  const auto between = [&](std::size_t i, std::size_t j) {
    return covariance(static_cast<Eigen::Index>(j), static_cast<Eigen::Index>(i));
  };
  const std::vector<double> values = values_at(position);
  Calibration result{.constants = unknowns_, .has_factors = has_factors_};
  for (std::size_t i = 0; i < unknowns_.size(); ++i) {
    const double uncertainty = std::sqrt(between(i, i));
    result.constants[i].value = values[i];
    result.constants[i].uncertainty = uncertainty * spread_of(i);
    result.constants[i].is_pinned = uncertainty < pinned_uncertainty;
    result.covariance.entries.push_back({unknowns_[i].constant, unknowns_[i].scope});
    std::vector<double>& row = result.covariance.rows.emplace_back();
    for (std::size_t j = 0; j <= i; ++j) row.push_back(between(i, j) * spread_of(i) * spread_of(j));
  }
  return result;
}

}  // namespace isopleth
