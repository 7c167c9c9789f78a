#include "analysis/trust/plan_trust.hpp"

#include "analysis/cube_model.hpp"
#include "analysis/staleness.hpp"
#include "models/core/caveats.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {

PlanTrust::PlanTrust(const Scan& scan, const Catalog& catalog, const std::vector<Goal>& goals)
    : scan_(scan) {
  const Provenance& made = scan.cube().layout().provenance;
  if (spec_of(made, catalog).quantities.empty()) return;
  try {
    sweep_.emplace(unchanged_sweep(made, catalog));
  } catch (const InputError& error) {
    unchecked_ = {fmt::format("The plan could not be checked, because {}.", error.what())};
    return;
  }
  const ModelSpec& spec = sweep_->spec();
  std::vector<std::string> read;
  for (const Goal& goal : goals)
    std::ranges::copy(scan.names_in(goal.formula), std::back_inserter(read));
  EvaluatorOptions options{.seed = sweep_->options.seed};
  for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
    const Metric& end = spec.metrics[i];
    const auto variable = index_named(scan.variables(), end.interval_of);
    if (!variable || !index_of(read, end.interval_of) || index_named(scan.variables(), end.name))
      continue;
    ends_.push_back({i, spec.metric_index(end.interval_of), *variable});
    options.wanted.insert(options.wanted.end(), {i, ends_.back().of_metric});
  }
  frame_.emplace(*sweep_);
  evaluator_ = sweep_->settings.model().evaluator(options);
}

std::vector<Heading> PlanTrust::interval_headings() const {
  std::vector<Heading> headings;
  for (const IntervalEnd& end : ends_) {
    const Metric& metric = sweep_->spec().metrics[end.metric];
    headings.push_back({metric.name, metric.unit});
  }
  return headings;
}

PlanTrust::Found PlanTrust::of(const Row& row) {
  if (!sweep_) return {.caveats = unchecked_};
  const Point point = point_of(*sweep_, scan_.cube().layout(), row, *frame_).point();
  Outcome outcome{.metrics = std::vector(sweep_->spec().metrics.size(), no_value)};
  evaluator_->evaluate(point, 0, outcome);
  Found found{
      .caveats = sentences_of(find_caveats(sweep_->settings.model(), *evaluator_, point, outcome))};
  for (const IntervalEnd& end : ends_) {
    found.interval_ends.push_back(row[end.of_variable] * outcome.metrics[end.metric] /
                                  outcome.metrics[end.of_metric]);
  }
  return found;
}

}  // namespace isopleth
