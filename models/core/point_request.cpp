#include "models/core/point_request.hpp"

#include <algorithm>

#include "models/core/caveats.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {

PointRequest::PointRequest(const CatalogEntry& model, const std::vector<std::string>& assignments)
    : settings(model.make({})), point(settings.fallbacks()) {
  options.wanted = spec().usual_metrics();
  for (const std::string& assignment : assignments) {
    const auto [name, value] = parse_assignment(assignment);
    const std::size_t parameter = spec().parameter_index(name);
    point.give(parameter, settings.parse(parameter, value));
  }
}

void PointRequest::name_fidelity(const std::string& name) {
  options.fidelity = at("--fidelity", [&] { return spec().fidelity_index(name); });
  names_fidelity = true;
}

EvaluatorOptions PointRequest::options_at(const PointValues& where) const {
  EvaluatorOptions chosen = options;
  if (!names_fidelity) chosen.fidelity = settings.model().default_fidelity(where.point());
  return chosen;
}

Remarks::Remarks(const PointRequest& request) {
  const std::vector<Parameter>& parameters = request.settings.parameters();
  Explanation explanation = request.settings.model().explain(request.point.point());
  caveats = sentences_of(explanation.caveats);
  notes = std::move(explanation.notes);
  std::ranges::copy(request.spec().assumptions, std::back_inserter(notes));

  std::vector<double> defaults = request.point.values;
  for (const std::size_t parameter : explanation.superseded) defaults[parameter] = no_value;
  for (const auto& [parameter, value] : explanation.followed) defaults[parameter] = value;
  for (const auto& [parameter, because] : explanation.moot) {
    defaults[parameter] = no_value;
    if (request.point.given[parameter] != 0)
      moot.push_back(
          fmt::format("{} has no effect, because {}.", parameters[parameter].name, because));
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (request.point.given[i] != 0 || std::isnan(defaults[i])) continue;
    assumed.push_back(as_argument(parameters[i].name, format_value(parameters[i], defaults[i])));
  }
}

std::string describe_outcome(const ModelSpec& spec, const Outcome& outcome) {
  if (outcome.feasible) {
    return spec.bottlenecks.empty()
               ? "ok"
               : "ok; the bottleneck is " + spec.bottlenecks.at(outcome.bottleneck);
  }
  const Reason& reason = spec.reasons.at(outcome.reason);
  const std::string shortfall = describe_shortfall(outcome.shortfall, reason.unit);
  return fmt::format("infeasible ({}): {}{}", reason.name, reason.meaning,
                     shortfall.empty() ? "" : ", with " + shortfall);
}

void Remarks::add_sections_to(Answer& answer) const {
  answer.add_texts("Caveats", caveats, Section::Form::sentences);
  answer.add_texts("Assumed, because not given", assumed, Section::Form::words);
  answer.add_texts("Given but moot", moot, Section::Form::sentences);
  answer.add_texts("Notes", notes, Section::Form::sentences);
}

}  // namespace isopleth
