#include "analysis/requirement.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/best.hpp"
#include "analysis/readers.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "sweeps/requirement.hpp"

namespace isopleth {
namespace {

/// A validation's `NAME_event` stands for its NAME.
MetricRead read_as(const CubeLayout& layout, std::string name, bool is_in_goal) {
  if (name.ends_with(event_suffix)) name.resize(name.rfind(event_suffix));
  const auto variable = index_named(layout.variables, name);
  const auto fixed = layout.provenance.eval_arguments.find("");
  return {.purpose = variable ? layout.variables[*variable].purpose : Purpose::none,
          .is_in_goal = is_in_goal,
          .is_capacity = fixed != layout.provenance.eval_arguments.end() &&
                         (fixed->second + " ").find(" --with " + name + " ") != std::string::npos};
}

/// By these a plan is nearer to the requirement, the first deciding.
std::vector<Goal> measures_of_nearness(const CubeLayout& layout) {
  std::vector<Goal> goals;
  for (const CubeVariable& variable : layout.variables) {
    if (variable.name.ends_with(attainment_suffix) && goals.empty())
      goals.push_back({variable.name, true});
  }
  for (const Purpose purpose : {Purpose::throughput, Purpose::time}) {
    if (const auto goal = goal_for(layout, purpose)) goals.push_back(*goal);
  }
  return goals;
}

}  // namespace

Conditions::Conditions(const Scan& scan, const std::vector<Goal>& goals,
                       std::vector<std::string> where, bool includes_misses)
    : asked_(std::move(where)) {
  const CubeLayout& layout = scan.cube().layout();
  const std::optional<Goal> requirement = goal_for(layout, Purpose::requirement);
  if (!requirement || includes_misses) return;
  std::vector<MetricRead> read;
  std::string metric = requirement->formula;
  const std::string by_events = metric + event_suffix;
  for (const Goal& goal : goals) {
    for (const std::string& name : at(goal.formula, [&] { return scan.names_in(goal.formula); })) {
      read.push_back(read_as(layout, name, true));
      if (name.ends_with(event_suffix) && index_named(layout.variables, by_events))
        metric = by_events;
    }
  }
  for (const std::string& condition : asked_) {
    for (const std::string& name : at("--where", [&] { return scan.names_in(condition); }))
      read.push_back(read_as(layout, name, false));
  }
  // The worst error of a validation is no plan to run.
  const bool is_about_errors = std::ranges::any_of(
      read, [](const MetricRead& one) { return one.is_in_goal && one.purpose == Purpose::error; });
  if (implies_requirement(read) && !is_about_errors) metric_ = metric;
}

std::vector<std::string> Conditions::all() const {
  std::vector<std::string> conditions = asked_;
  if (!metric_.empty()) conditions.push_back(metric_ + " == 1");
  return conditions;
}

void Conditions::account_for_misses(Scan& scan, Tally& tally) const {
  if (metric_.empty()) return;
  BoxReaders asked(scan, {{metric_}}, asked_);
  asked.read_tiles<std::vector<double>>(
      [](BoxReader& reader, std::vector<double>& meets) {
        reader.scores.front().of_box(meets);
        for (Index offset = 0; offset < meets.size(); ++offset) {
          if (!(meets[offset] <= 0)) continue;
          reader.scan.seek(offset);
          reader.filter.admits();
        }
      },
      [](const std::vector<double>& /*meets*/) {});
  tally.misses = {.condition = all().back(), .cells = asked.tally().admitted};
  if (tally.admitted == 0 && tally.misses.cells > 0) tally.misses.nearest = nearest_miss(scan);
}

std::string Conditions::nearest_miss(Scan& scan) const {
  const std::vector<Goal> goals = measures_of_nearness(scan.cube().layout());
  if (goals.empty()) return "";
  BestQuestion nearest{.goal = goals.front(), .where = asked_};
  if (goals.size() > 1) nearest.then = goals[1];
  const std::optional<Index> cell = best_cell(scan, nearest);
  if (!cell) return "";
  const Row row = scan.row_at(*cell);
  std::vector<std::string> figures;
  for (const Goal& goal : nearest.goals()) {
    figures.push_back(
        fmt::format("{} = {}", goal.formula, readable_number(row[scan.need(goal.formula)])));
  }
  if (!nearest.then && row[scan.need(nearest.goal.formula)] == 0)
    return fmt::format("unknown, since all have {}; store a throughput to tell them apart",
                       figures.front());
  return fmt::format("{}, with {}", describe_cell(scan.cube().layout(), *cell),
                     join(figures, " and "));
}

}  // namespace isopleth
