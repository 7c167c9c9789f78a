#include <cmath>

#include "api/event_files.hpp"
#include "api/periods.hpp"
#include "api/points.hpp"
#include "models/core/caveats.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::api {
namespace {

void add_breakdown(Answer& answer, const ModelSpec& spec, const Outcome& outcome,
                   std::size_t whole) {
  constexpr double bar_width = 20;
  Lines lines;
  for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
    const Metric& metric = spec.metrics[i];
    const double share = outcome.metrics[i] / outcome.metrics[whole];
    if (metric.part_of != spec.metrics[whole].name || !(share > 0)) continue;
    lines.push_back(
        {metric.name, outcome.metrics[i], fmt::format("{:5.1f}%", 100 * share),
         std::string(static_cast<std::size_t>(std::lround(bar_width * std::min(share, 1.0))), '#'),
         metric.meaning});
  }
  answer.add_section(fmt::format("Where {} goes", spec.metrics[whole].name), lines);
}

Value value_of(const Finding& finding) {
  return std::visit([](const auto& value) { return Value(value); }, finding.value);
}

/// For programs, a part's findings are named after it: `iowa.tokens_per_s`.
void add_findings(Answer& answer, const Findings& findings) {
  Lines facts;
  for (const Finding& fact : findings.facts) {
    facts.push_back({fact.name, table_text(value_of(fact))});
    answer.add_details({{{fact.name}, value_of(fact)}});
  }
  answer.add_section("Findings", facts);
  Rows parts;
  for (const std::vector<Finding>& part : findings.parts) {
    parts.headings.clear();
    std::vector<Value>& row = parts.lines.emplace_back();
    for (const Finding& finding : part) {
      parts.headings.push_back({finding.name});
      row.push_back(value_of(finding));
      if (row.size() > 1)
        answer.add_details({{{table_text(row.front()) + "." + finding.name}, row.back()}});
    }
  }
  answer.add_table("", parts);
}

/// With a column for intervals, if the model has any.
Lines result_lines(const ModelSpec& spec, const Outcome& outcome) {
  Lines lines;
  for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
    const Metric& metric = spec.metrics[i];
    if (!metric.part_of.empty() || !metric.interval_of.empty() || std::isnan(outcome.metrics[i]))
      continue;
    std::vector<std::string> ends;
    for (std::size_t end = 0; end < spec.metrics.size(); ++end) {
      if (spec.metrics[end].interval_of == metric.name && !std::isnan(outcome.metrics[end]))
        ends.push_back(readable_number(outcome.metrics[end]));
    }
    lines.push_back({metric.name, outcome.metrics[i], metric.meaning});
    if (!spec.quantities.empty()) lines.back().insert(lines.back().end() - 1, join(ends, " to "));
  }
  return lines;
}

Answer explained(const ModelSpec& spec, const PointResult& result, const Findings& findings,
                 const Remarks& remarks) {
  const Outcome& outcome = result.outcome;
  const std::string verdict = describe_outcome(spec, outcome);
  Answer answer;
  answer.add_details(result.fields(spec));
  answer.add_texts("", {spec.name + ": " + verdict + "\n"}, Section::Form::verbatim);
  answer.add_texts("Warnings", findings.warnings, Section::Form::sentences);
  answer.add_section(
      spec.quantities.empty() || !outcome.feasible ? "Results" : "Results, with 90% intervals",
      result_lines(spec, outcome));
  add_findings(answer, findings);
  add_periods(answer, periods_of(findings));
  for (std::size_t whole = 0; whole < spec.metrics.size(); ++whole)
    add_breakdown(answer, spec, outcome, whole);
  remarks.add_sections_to(answer);
  // Programs find the caveats among the notes too.
  std::vector<std::string> notes = remarks.caveats;
  std::ranges::copy(remarks.notes, std::back_inserter(notes));
  answer.add_details({{{"verdict"}, verdict},
                      {{"warnings"}, text_or_nothing(join(findings.warnings, " "))},
                      {{"assumed"}, text_or_nothing(join(remarks.assumed, " "))},
                      {{"moot"}, text_or_nothing(join(remarks.moot, " "))},
                      {{"caveats"}, text_or_nothing(join(remarks.caveats, " "))},
                      {{"notes"}, text_or_nothing(join(notes, " "))}});
  return answer;
}

void save_details(const DetailFiles& files, Timeline timeline, const Records& records,
                  const Records& periods, Answer& answer) {
  if (files.periods && periods.columns.empty())
    throw InputError(
        "--periods: this plan does not change over time; use serving with a load_curve, autoscale "
        "or failures");
  if (files.timeline && timeline.spans.empty())
    throw InputError("--timeline: this fidelity has no events; add --fidelity event");
  if (files.records && records.columns.empty())
    throw InputError(
        "--per-request: only a simulation of requests has them; use serving with --fidelity event");
  if (timeline.is_cut_short)
    answer.notices.push_back(
        fmt::format("warning: the timeline stops after {}", counted(Timeline::most_spans, "span")));
  if (files.timeline) write_chrome_trace(*files.timeline, std::move(timeline));
  if (files.records) write_records(*files.records, records);
  if (files.periods) write_records(*files.periods, periods);
}

}  // namespace

void DetailFiles::refuse_to_overwrite(const Paths& inputs) const {
  if (timeline) isopleth::refuse_to_overwrite("--timeline", *timeline, inputs);
  if (records) isopleth::refuse_to_overwrite("--per-request", *records, inputs);
  if (periods) isopleth::refuse_to_overwrite("--periods", *periods, inputs);
}

Answer evaluate(const Context& context, const PointQuery& query, const DetailFiles& files) {
  PointRequest request = request_for(context, query);
  const ModelSpec& spec = request.spec();
  if (files.need_events() && !query.fidelity) request.name_fidelity("event");
  files.refuse_to_overwrite(paths_of(request.settings.files()));
  request.settings.check(request.point);

  Timeline timeline;
  Records records;
  EvaluatorOptions options = request.options_at(request.point);
  if (files.timeline) options.timeline = &timeline;
  if (files.records) options.records = &records;
  const std::unique_ptr<Evaluator> evaluator = request.settings.model().evaluator(options);
  PointResult result;
  result.compute(*evaluator, spec, request.point.point(), 0);
  if (result.is_bad_input) throw InputError("{}", result.failure);
  if (result.status == Status::failed)
    throw std::runtime_error(fmt::format("{} failed: {}", spec.name, result.failure));

  Remarks remarks(request);
  remarks.caveats = sentences_of(
      find_caveats(request.settings.model(), *evaluator, request.point.point(), result.outcome));
  if (options.fidelity != request.options.fidelity)
    remarks.assumed.push_back("--fidelity=" + spec.fidelities.at(options.fidelity).name);
  const Findings findings = evaluator->findings(request.point.point(), result.outcome);
  Answer answer = explained(spec, result, findings, remarks);
  if (result.status == Status::ok) {
    save_details(files, std::move(timeline), records, periods_of(findings), answer);
  } else if (files.need_events() || files.periods) {
    answer.notices.emplace_back(
        "no timeline, requests or periods were written, because the plan cannot run");
  }
  return answer;
}

}  // namespace isopleth::api
