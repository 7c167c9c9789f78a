#include "analysis/circumstances.hpp"
#include "analysis/near_ties.hpp"
#include "analysis/trust/robustness.hpp"
#include "api/cube_text.hpp"
#include "api/questions.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::api {
namespace {

std::vector<ExtraColumn> robustness_columns(const std::vector<Robustness>& judged) {
  std::vector<ExtraColumn> columns;
  const auto add = [&](const char* name, auto value_for) {
    ExtraColumn& column = columns.emplace_back(Heading{.name = name, .is_detail = true});
    column.values.resize(judged.back().winner + 1);
    for (const Robustness& one : judged) column.values[one.winner] = std::invoke(value_for, one);
  };
  if (judged.empty()) return columns;
  add("stays_best", &Robustness::stays_best);
  add("runner_up", [](const Robustness& one) { return text_or_nothing(one.runner_up); });
  add("runner_up_best", &Robustness::runner_up_best);
  add("disqualified", &Robustness::disqualified);
  add("mean_regret", &Robustness::mean_regret);
  return columns;
}

void add_robustness(Answer& answer, const std::vector<Robustness>& judged,
                    const BestQuestion& question, std::size_t plans) {
  constexpr std::size_t most_described = 5;
  std::vector<std::string> lines;
  for (const Robustness& one : std::span(judged).first(std::min(judged.size(), most_described))) {
    lines.push_back((plans > 1 ? fmt::format("Plan {}: ", one.winner + 1) : "") +
                    describe_robustness(one, question));
  }
  answer.add_texts("Is it really the best?", lines, Section::Form::sentences);
}

void note_circumstances(Answer& answer, const std::vector<std::string>& axes) {
  if (axes.empty()) return;
  answer.notices.push_back(
      fmt::format("warning: this chose among values of {}, which you are given and do not choose; "
                  "--per {} finds the best plan for each, and --at holds one",
                  join_with_and(axes), join(axes, " --per ")));
}

}  // namespace

Answer best(const Context& context, const CubeQuery& cube, const BestQuery& query, RowSink& rows) {
  BestQuestion question = query.question;
  if (question.goal.formula.empty())
    throw InputError("best needs --minimize or --maximize, such as --minimize cost_usd");
  if (query.top && (*query.top < 1 || *query.top > most_winners))
    throw InputError("--top must be from 1 to {}", most_winners);
  const bool lists_all_within = query.is_within && !question.then;
  if (lists_all_within) question.then = question.goal;
  const bool names_near_ties =
      query.names_near_ties && !query.top && question.per.empty() && !question.then;
  const Index shown = query.top.value_or(lists_all_within ? most_winners : 1);
  question.top = question.per.empty() ? std::max(shown, leaders_for_robustness) : shown;
  if (names_near_ties) question.top = plans_for_near_ties;

  const Cube opened = open_cube(context, cube.path);
  Scan scan(opened, cube.at);
  BestAnswer found = find_best(scan, question, &context.catalog);
  Answer answer;
  if (names_near_ties && !found.winners.empty())
    answer.add_texts("Near ties", split(describe_near_ties(opened, found)), Section::Form::words);
  const std::vector<Robustness> judged =
      judge_winners(scan, question, found.winners, context.catalog);
  if (question.per.empty() && found.winners.size() > shown) found.winners.resize(shown);
  add_robustness(answer, judged, question, found.winners.size());
  PlanTrust trust(scan, context.catalog, question.goals());
  add_plans(answer, rows, scan, found.winners, trust, robustness_columns(judged));
  note_exclusions(answer, found.tally);
  note_what_has_changed(answer, opened, context.catalog);
  if (found.tally.admitted > 0 && found.groups_without_winner > 0) {
    answer.notices.push_back(question.per.empty()
                                 ? "the goal is not a number in any feasible cell"
                                 : fmt::format("no feasible plan for {} of {}",
                                               counted(found.groups_without_winner, "value"),
                                               join(question.per, " and ")));
  }
  if (!found.winners.empty())
    note_circumstances(answer, circumstances_chosen_among(scan, question, context.catalog));
  for (const std::string& warning : found.warnings) answer.notices.push_back("warning: " + warning);
  return answer;
}

Answer pareto(const Context& context, const CubeQuery& cube, const ParetoQuestion& question,
              bool marks_front, RowSink& rows) {
  if (question.goals.size() < 2)
    throw InputError(
        "pareto needs two or more goals, such as --minimize cost_usd --maximize tokens_per_s; "
        "for one, use best");
  const Cube opened = open_cube(context, cube.path);
  Scan scan(opened, cube.at);
  const ParetoAnswer found = find_front(scan, question);

  std::vector<Index> cells;
  ExtraColumn on_front{.heading = {"on_front"}};
  for (const FrontCell& cell : found.cells) {
    cells.push_back(cell.cell);
    if (marks_front) on_front.values.emplace_back(cell.is_on_front);
  }
  Answer answer;
  PlanTrust trust(scan, context.catalog, question.goals);
  add_plans(answer, rows, scan, cells, trust,
            on_front.values.empty() ? std::vector<ExtraColumn>{} : std::vector{on_front});
  note_exclusions(answer, found.tally);
  note_what_has_changed(answer, opened, context.catalog);
  if (found.tally.admitted > 0 && cells.empty())
    answer.notices.emplace_back("no feasible cell has a number for every goal");
  return answer;
}

}  // namespace isopleth::api
