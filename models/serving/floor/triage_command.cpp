#include <cmath>

#include "models/core/model_tools.hpp"
#include "models/core/option_values.hpp"
#include "models/serving/floor/triage.hpp"

namespace isopleth::serving {
namespace {

/// The outcome has its floors even where the cache is too small: the step was measured, after all.
Outcome floors_of(const PointRequest& request) {
  const ModelSpec& spec = request.spec();
  request.settings.check(request.point);
  Outcome outcome{.metrics = std::vector(spec.metrics.size(), no_value)};
  request.settings.model().evaluator(request.options)->evaluate(request.point.point(), 0, outcome);
  if (std::isnan(outcome.metrics[spec.metric_index("floor_max_ms")]))
    throw InputError("this layout has no floors, since it is {}; correct its description",
                     describe_outcome(spec, outcome));
  return outcome;
}

Answer run_triage(const CommandCall& call) {
  const double measured =
      parse_value({.name = "--measured", .unit = "ms", .minimum = 1e-6}, call.option("--measured"));
  const double threshold = parse_share("--threshold", call.option("--threshold", "25%"));
  const ModelSpec& spec = call.request.spec();
  const Outcome floor = floors_of(call.request);
  const Triage found = triage(spec, floor, measured, threshold);

  Answer answer{.fields = {{{"verdict"}, found.verdict},
                           {{"open_profiler"}, !found.suspects.empty()},
                           {{"suspect"},
                            text_or_nothing(found.suspects.empty() ? "" : found.suspects.front())},
                           {{"suspects"}, text_or_nothing(join(found.suspects, ", "))},
                           {{"position"}, found.position},
                           {{"overlap"}, found.overlap},
                           {{"residual"}, found.residual},
                           {{"threshold"}, threshold},
                           {{"wall"}, spec.bottlenecks.at(floor.bottleneck)},
                           {{"fits_kv_cache"}, floor.feasible},
                           {{"measured_ms"}, measured}}};
  for (const std::string& name :
       split("floor_max_ms floor_sum_ms hbm_ms compute_ms network_bandwidth_ms "
             "network_latency_ms expected_step_ms tokens_per_step"))
    answer.fields.push_back({{name}, floor.metrics[spec.metric_index(name)]});
  const Remarks remarks(call.request);
  answer.add_details(
      {{{"advice"}, found.advice}, {{"assumed"}, text_or_nothing(join(remarks.assumed, " "))}});
  answer.add_texts("Advice", {found.advice}, Section::Form::sentences);
  remarks.add_sections_to(answer);
  if (!floor.feasible)
    answer.notices = {"warning: as described, this step is " + describe_outcome(spec, floor)};
  return answer;
}

}  // namespace

const ModelCommand& triage_command() {
  static const ModelCommand command{
      .name = "triage",
      .summary = "Place a measured decode step between its floors",
      .help_for_values = "The step; see `isopleth models floor`",
      .options = {{"--measured", "TIME", "The time of one decode step, such as \"31 ms\"", true},
                  {"--threshold", "SHARE",
                   "The share of the step that must be unexplained to call for a profiler (25%)"}},
      .run = run_triage};
  return command;
}

}  // namespace isopleth::serving
