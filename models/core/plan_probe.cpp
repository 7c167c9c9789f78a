#include "models/core/plan_probe.hpp"

#include <cmath>

#include "models/core/caveats.hpp"

namespace isopleth {

Assignments operator+(Assignments base, const Assignments& more) {
  for (const Assignment& one : more) {
    if (const auto earlier = index_named(base, one.name)) {
      base[*earlier] = one;
    } else {
      base.push_back(one);
    }
  }
  return base;
}

double Candidate::operator[](std::string_view metric) const {
  const auto found = metrics.find(metric);
  return found != metrics.end() ? found->second : no_value;
}

std::string Candidate::choice(std::string_view name) const {
  const auto found = index_named(choices, name);
  return found ? choices[*found].value : "";
}

PointValues PlanProbe::point_with(const Assignments& choices) {
  PointValues point = request_.point;
  for (const auto& [name, value] : choices) {
    const std::size_t parameter = spec().parameter_index(name);
    point.give(parameter, request_.settings.parse(parameter, value));
  }
  request_.settings.check(point);
  return point;
}

double PlanProbe::value(std::string_view parameter, const Assignments& choices) {
  const std::size_t wanted = spec().parameter_index(parameter);
  const PointValues point = point_with(choices);
  if (!std::isnan(point.values[wanted])) return point.values[wanted];
  for (const auto& [followed, value] : request_.settings.model().explain(point.point()).followed) {
    if (followed == wanted) return value;
  }
  return no_value;
}

std::string PlanProbe::text(std::string_view parameter, const Assignments& choices) {
  const double found = value(parameter, choices);
  if (std::isnan(found)) return "";
  return format_value(request_.settings.parameters()[spec().parameter_index(parameter)], found);
}

Assignments PlanProbe::without_moot(const Assignments& choices) {
  Assignments kept = choices;
  for (const auto& moot : request_.settings.model().explain(point_with(choices).point()).moot) {
    std::erase_if(kept, [&](const Assignment& one) {
      return one.name == spec().parameters[moot.parameter].name;
    });
  }
  return kept;
}

Candidate PlanProbe::screen(const Assignments& choices, const std::vector<std::string>& wanted) {
  EvaluatorOptions options;
  for (const std::string& metric : wanted) options.wanted.push_back(spec().metric_index(metric));
  return evaluate(choices, options);
}

Candidate PlanProbe::confirm(const Assignments& choices) {
  return evaluate(choices, {.fidelity = Fidelity::event, .wanted = spec().usual_metrics()});
}

Candidate PlanProbe::evaluate(const Assignments& choices, const EvaluatorOptions& options) {
  const Model& model = request_.settings.model();
  const PointValues point = point_with(choices);
  const std::unique_ptr<Evaluator> evaluator = model.evaluator(options);
  Outcome outcome{.metrics = std::vector(spec().metrics.size(), no_value)};
  evaluator->evaluate(point.point(), 0, outcome);
  Candidate plan{.choices = choices, .verdict = describe_outcome(spec(), outcome)};
  if (!outcome.feasible) return plan;
  for (std::size_t i = 0; i < outcome.metrics.size(); ++i) {
    if (!std::isnan(outcome.metrics[i])) plan.metrics[spec().metrics[i].name] = outcome.metrics[i];
  }
  plan.bottleneck = spec().bottlenecks.at(outcome.bottleneck);
  if (options.fidelity == Fidelity::event)
    plan.caveats = sentences_of(find_caveats(model, *evaluator, point.point(), outcome));
  return plan;
}

}  // namespace isopleth
