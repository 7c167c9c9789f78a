#include "sweeps/requirement.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace isopleth {

bool implies_requirement(const std::vector<MetricRead>& read) {
  const auto depends_on_load = [](const MetricRead& metric) {
    return metric.is_in_goal && !metric.is_capacity && metric.purpose != Purpose::none &&
           metric.purpose != Purpose::spending;
  };
  const auto is_capacity_goal = [](const MetricRead& metric) {
    return metric.is_in_goal && metric.is_capacity;
  };
  return std::ranges::count(read, Purpose::requirement, &MetricRead::purpose) == 0 &&
         (std::ranges::none_of(read, is_capacity_goal) ||
          std::ranges::any_of(read, depends_on_load));
}

std::vector<std::size_t> requirement_metrics(const ModelSpec& spec) {
  const auto requirement = std::ranges::find(spec.metrics, Purpose::requirement, &Metric::purpose);
  if (requirement == spec.metrics.end()) return {};
  std::vector metrics = {static_cast<std::size_t>(requirement - spec.metrics.begin())};
  for (std::size_t i = 0; i < spec.metrics.size() && metrics.size() == 1; ++i) {
    if (spec.metrics[i].name.ends_with(attainment_suffix)) metrics.push_back(i);
  }
  return metrics;
}

std::optional<std::size_t> implied_requirement(const Sweep& sweep,
                                               const std::vector<Objective>& goals) {
  std::vector<MetricRead> read;
  const auto add = [&](const Formula& formula, bool is_goal) {
    for (const std::size_t variable : formula.reads) {
      if (!sweep.variables[variable].is_float32) continue;
      const Metric& metric = sweep.spec().metrics[variable - sweep.first_metric()];
      read.push_back({metric.purpose, is_goal, metric.expensive && metric.reads.empty()});
    }
  };
  for (const Objective& goal : goals) add(goal.formula, true);
  for (const Formula& condition : sweep.where) add(condition, false);
  const std::vector<std::size_t> metrics = requirement_metrics(sweep.spec());
  if (metrics.empty() || !implies_requirement(read)) return std::nullopt;
  return metrics.front();
}

void impose_requirement(Sweep& sweep) {
  if (!sweep.objective) return;
  const std::optional<std::size_t> metric = implied_requirement(sweep, {*sweep.objective});
  if (!metric) return;
  const std::string& name = sweep.variables[sweep.first_metric() + *metric].name;
  sweep.where.push_back(parse_formula(name + " == 1", sweep.variables));
  sweep.assumptions.push_back(fmt::format(
      R"([optimize] keeps only plans with {0} == 1; where = ["{0} >= 0"] admits the others.)",
      name));
}

}  // namespace isopleth
