#include "analysis/atlas/recommendation.hpp"

#include <algorithm>
#include <optional>

#include "analysis/atlas/fleet.hpp"
#include "analysis/pareto.hpp"
#include "analysis/requirement.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "sweeps/requirement.hpp"

namespace isopleth {
namespace {

constexpr double usual_margin = 0.05;

/// What the sweep itself optimised, if that is a stored metric.
std::optional<Goal> own_goal(const CubeLayout& layout) {
  for (const bool maximize : {false, true}) {
    const auto fact =
        layout.provenance.input_facts.find(maximize ? "optimize.maximize" : "optimize.minimize");
    if (fact != layout.provenance.input_facts.end() && index_named(layout.variables, fact->second))
      return Goal{fact->second, maximize};
  }
  return std::nullopt;
}

/// For a metric that declares no purpose, as a program's do not.
bool sounds_like_a_gain(const std::string& name) {
  const std::vector<std::string> gains = split(
      "accuracy attainment efficiency goodput quality recall reduction reward score speedup "
      "throughput useful");
  const std::string lower = lower_case(name);
  return lower.ends_with("_per_s") ||
         std::ranges::any_of(split(lower, "_"), [&](const std::string& word) {
           return index_of(gains, word).has_value();
         });
}

/// The cube's metrics: first a search's goals, then a cost, then a measure of speed, then any
/// other. A fleet's throughput is its load, so what its bill buys is latency and attainment.
std::vector<Goal> goals_by_rank(const CubeLayout& layout, const std::optional<Goal>& bill) {
  std::vector<Goal> goals;
  const auto add = [&](const std::optional<Goal>& goal) {
    if (goal && std::ranges::count(goals, goal->formula, &Goal::formula) == 0)
      goals.push_back(*goal);
  };
  for (const Goal& goal : search_goals(layout)) {
    if (index_named(layout.variables, goal.formula)) add(goal);
  }
  if (bill) {
    add(bill);
    add(goal_for(layout, Purpose::time));
    for (const CubeVariable& variable : layout.variables) {
      if (variable.name.ends_with(attainment_suffix)) add(Goal{variable.name, true});
    }
  }
  for (const Purpose purpose :
       {Purpose::cost, Purpose::throughput, Purpose::time, Purpose::spending})
    add(goal_for(layout, purpose));
  add(own_goal(layout));
  for (const CubeVariable& variable : layout.variables) {
    if (variable.role == Role::metric && variable.purpose != Purpose::requirement)
      add(Goal{variable.name, sounds_like_a_gain(variable.name)});
  }
  return goals;
}

std::string in_words(const Goal& goal) {
  return fmt::format("the {} {}", goal.maximize ? "greatest" : "least", goal.formula);
}

std::string in_words(const BestQuestion& question) {
  std::string rule = in_words(question.goal);
  if (question.then)
    rule = fmt::format("{} among plans within {:g}% of {}", in_words(*question.then),
                       100 * question.within, rule);
  return question.where.empty() ? rule : rule + ", where " + join(question.where, " and ");
}

void fill_in(BestQuestion& question, const CubeLayout& layout, const std::vector<Goal>& goals,
             bool has_bill) {
  if (!question.goal.formula.empty()) return;
  if (goals.empty())
    throw InputError("the cube stores no metric to choose by; give --minimize or --maximize");
  question.goal = goals.front();
  const bool has_speed = goal_for(layout, Purpose::throughput) || goal_for(layout, Purpose::time);
  if (question.then || has_bill || (!question.where.empty() && question.within == 0) ||
      !goal_for(layout, Purpose::cost) || !has_speed || layout.provenance.is_search())
    return;
  question.then = goals[1];
  if (question.within == 0) question.within = usual_margin;
}

/// Trades the winner for the cheapest plan that is nearly as fast.
void economise(Recommendation& found, const Cube& cube, const std::vector<std::string>& at,
               const Goal& speed, const Catalog& catalog) {
  Scan scan(cube, at);
  const double fastest = scan.row_at(
      found.answer.winners.front())[index_named(scan.variables(), speed.formula).value_or(0)];
  BestQuestion cheapest{
      .goal = found.question.goal, .where = found.question.where, .includes_misses = true};
  const double slack = speed_not_worth_buying * std::abs(fastest);
  cheapest.where.push_back(speed.maximize
                               ? fmt::format("{} >= {}", speed.formula, fastest - slack)
                               : fmt::format("{} <= {}", speed.formula, fastest + slack));
  const BestAnswer answer = find_best(scan, cheapest, &catalog);
  found.answer.winners = answer.winners;
  found.answer.warnings = answer.warnings;
  found.rule +=
      fmt::format("; then the cheapest within {:g}% of that", 100 * speed_not_worth_buying);
}

}  // namespace

Recommender::Recommender(const Cube& cube, const std::vector<std::string>& at, BestQuestion asked,
                         const Catalog& catalog)
    : cube_(cube),
      catalog_(catalog),
      question_(std::move(asked)),
      is_unasked_(question_.goal.formula.empty() && !question_.then) {
  const std::optional<Goal> bill = bill_of(Scan(cube, at), catalog);
  goals_ = goals_by_rank(cube.layout(), bill);
  fill_in(question_, cube.layout(), goals_, bill.has_value());
  if (question_.within > 0 && !question_.then)
    throw InputError(
        "--within needs --then-minimize or --then-maximize, to choose among those plans");
}

Recommendation Recommender::recommend(const std::vector<std::string>& at) const {
  Scan scan(cube_, at);
  Recommendation found{.question = question_, .answer = find_best(scan, question_, &catalog_)};
  found.question.where =
      Conditions(scan, question_.goals(), question_.where, question_.includes_misses).all();
  found.rule = in_words(found.question);
  if (economises() && !found.answer.winners.empty())
    economise(found, cube_, at, *question_.then, catalog_);
  if (goals_.size() > 1) found.front_goals = front_goals(at);
  return found;
}

std::vector<Goal> Recommender::front_goals(const std::vector<std::string>& at) const {
  const auto trades_off = [&](const Goal& other) {
    Scan scan(cube_, at);
    return find_front(scan, {.goals = {goals_[0], other},
                             .distinct = true,
                             .includes_misses = question_.includes_misses})
               .cells.size() > 1;
  };
  // On a fixed fleet, the most throughput is also the cheapest; what it costs is latency.
  const std::optional<Goal> time = goal_for(cube_.layout(), Purpose::time);
  return {goals_[0], time && !trades_off(goals_[1]) && trades_off(*time) ? *time : goals_[1]};
}

}  // namespace isopleth
