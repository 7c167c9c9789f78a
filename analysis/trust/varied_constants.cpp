#include "analysis/trust/varied_constants.hpp"

#include <cmath>
#include <numeric>

#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>

#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// Row by row. A profile's covariance is rounded, so an unknown that the earlier ones all but
/// determine gets no part of its own.
std::vector<std::vector<double>> cholesky_factor(const VariedConstants& varied) {
  constexpr double negligible = 1e-4;
  std::vector<std::vector<double>> factor(varied.size());
  for (std::size_t i = 0; i < factor.size(); ++i) {
    std::vector<double>& row = factor[i];
    const auto left_of = [&](std::size_t j) {
      return varied.covariance(i, j) -
             std::inner_product(row.begin(), row.end(), factor[j].begin(), 0.0);
    };
    for (std::size_t j = 0; j < i; ++j)
      row.push_back(factor[j][j] > 0 ? left_of(j) / factor[j][j] : 0);
    const double own = left_of(i);
    row.push_back(own > negligible * std::abs(varied.covariance(i, i)) ? std::sqrt(own) : 0);
  }
  return factor;
}

}  // namespace

std::vector<std::size_t> VariedConstants::unknowns_on(const Evidence* profile,
                                                      const Platform& platform) {
  std::vector<std::size_t> found;
  const auto add = [&](const Unknown& unknown) {
    found.push_back(index_of(unknowns_, unknown).value_or(unknowns_.size()));
    if (found.back() == unknowns_.size()) unknowns_.push_back(unknown);
  };
  const std::vector<Constant>& declared = model_.spec().constants;
  std::vector<bool> is_fitted(declared.size());
  for (std::size_t i = 0; profile != nullptr && i < profile->covariance.entries.size(); ++i) {
    const auto& [constant, scope] = profile->covariance.entries[i];
    if ((!scope.architecture.empty() && scope.architecture != platform.architecture) ||
        (!scope.stack.empty() && scope.stack != platform.stack))
      continue;
    add({profile, constant, scope, i});
    if (scope.stack.empty()) is_fitted[constant] = true;
  }
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (is_fitted[i] || declared[i].spread == 0) continue;
    add({profile,
         i,
         {declared[i].per_architecture ? platform.architecture : "",
          declared[i].per_stack ? platform.stack : ""}});
  }
  return found;
}

VariedPlan VariedConstants::plan_at(const PointValues& point) {
  ConstantsAt constants = model_.constants_at(point.point());
  const Evidence* profile = model_.evidence_at(point.point()).own;
  const Platform platform{constants.architecture, constants.stack};
  const auto [known, is_new] = by_platform_.try_emplace({profile, platform});
  if (is_new) known->second = unknowns_on(profile, platform);
  return {.point = point, .constants = std::move(constants.values), .unknowns = known->second};
}

Outcome VariedConstants::evaluate(VariedPlan& plan, const Shift& shift) const {
  const ModelSpec& spec = model_.spec();
  std::vector<double> constants = plan.constants;
  for (const std::size_t unknown : plan.unknowns) {
    if (unknown < shift.size() && shift[unknown] != 0)
      constants[unknowns_[unknown].constant] *= std::exp(shift[unknown]);
  }
  for (std::size_t i = 0; i < constants.size(); ++i)
    constants[i] = std::clamp(constants[i], spec.constants[i].minimum, spec.constants[i].maximum);
  if (!plan.evaluator) plan.evaluator = model_.evaluator(options_);
  Outcome outcome{.metrics = std::vector(spec.metrics.size(), no_value)};
  try {
    plan.evaluator->evaluate_with(constants, plan.point.point(), outcome);
  } catch (const std::exception&) {
    plan.evaluator.reset();
    return {.metrics = std::vector(spec.metrics.size(), no_value), .feasible = false};
  }
  return outcome;
}

double VariedConstants::covariance(std::size_t one, std::size_t other) const {
  const Unknown& first = unknowns_[one];
  const Unknown& second = unknowns_[other];
  if (first.entry && second.entry && first.profile == second.profile) {
    const auto [column, row] = std::minmax(*first.entry, *second.entry);
    return first.profile->covariance.rows[row][column];
  }
  return one == other ? std::pow(constant_of(one).spread, 2) : 0;
}

std::vector<Shift> VariedConstants::draw(std::size_t pairs) const {
  const std::vector<std::vector<double>> factor = cholesky_factor(*this);
  boost::random::mt19937_64 random(options_.seed);
  boost::random::normal_distribution<double> normal;
  std::vector<Shift> shifts;
  std::vector<double> independent(size());
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    for (double& value : independent) value = normal(random);
    for (const double sign : {1, -1}) {
      Shift& shift = shifts.emplace_back();
      for (const std::vector<double>& row : factor)
        shift.push_back(sign *
                        std::inner_product(row.begin(), row.end(), independent.begin(), 0.0));
    }
  }
  return shifts;
}

std::size_t affordable_evaluations(const Model& model, const std::vector<std::size_t>& wanted) {
  // A sweep reuses most of each evaluation, which a change of the constants does not allow.
  constexpr double seconds_in_a_sweep = 0.12;
  constexpr double most = 20'000;
  constexpr double evaluations_in_a_search = 10;
  const ModelSpec& spec = model.spec();
  // Long inputs, such as traces, show in the time of the last fidelity.
  const double for_inputs =
      model.typical_seconds(spec.fidelities.size() - 1) / spec.fidelities.back().typical_seconds;
  const bool searches = std::ranges::any_of(
      wanted, [&](std::size_t metric) { return spec.metrics[metric].expensive; });
  const double count = std::min(most, seconds_in_a_sweep / spec.fidelities.front().typical_seconds);
  return static_cast<std::size_t>(count / std::max(1.0, for_inputs) /
                                  (searches ? evaluations_in_a_search : 1));
}

}  // namespace isopleth
