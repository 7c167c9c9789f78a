#include "api/recommend/page.hpp"

#include <cmath>

namespace isopleth::api {
namespace {

bool is_clearly_better_in_something(const PlanSearch& search, const Candidate& plan,
                                    const Candidate& pick) {
  constexpr double clearly = 0.1;
  return std::ranges::any_of(search.trades(), [&](const Trade& trade) {
    return std::log(plan[trade.metric] / pick[trade.metric]) * (trade.more_is_better ? 1 : -1) >
           clearly;
  });
}

/// In the first figure that both have, which is what the question is about.
bool is_about_as_good(const PlanSearch& search, const Candidate& plan, const Candidate& pick) {
  constexpr double about = 0.3;
  for (const Trade& trade : search.trades()) {
    const double change = std::log(plan[trade.metric] / pick[trade.metric]);
    if (!std::isnan(change)) return std::abs(change) < about;
  }
  return true;
}

/// "It costs 3% more, but takes 40% less time."
std::string describe_trade(const PlanSearch& search, const Candidate& plan, const Candidate& other,
                           const char* against) {
  constexpr double noticeable = 0.015;
  std::vector<std::string> losses, gains;
  for (const Trade& trade : search.trades()) {
    const double change = plan[trade.metric] / other[trade.metric] - 1;
    if (!(std::abs(change) >= noticeable)) continue;
    ((change > 0) == trade.more_is_better ? gains : losses)
        .push_back(fmt::format(fmt::runtime(change > 0 ? trade.more : trade.less),
                               readable_number(std::round(100 * std::abs(change))) + "%"));
  }
  if (losses.empty() && gains.empty()) return fmt::format("It is as good as {}.", against);
  return fmt::format("Beside {} it {}{}{}.", against, join_with_and(losses),
                     losses.empty() || gains.empty() ? "" : ", but ", join_with_and(gains));
}

std::vector<std::string> metric_columns(const ModelSpec& spec) {
  std::vector<std::string> names;
  for (const std::string& name : spec.planner->metrics) {
    names.push_back(name);
    for (const Metric& end : spec.metrics) {
      if (end.interval_of == name) names.push_back(end.name);
    }
  }
  return names;
}

void add_rows(RowSink& rows, const ModelSpec& spec, PlanSearch& search,
              const std::vector<ShownPlan>& plans) {
  Assignments chosen;
  for (const ShownPlan& shown : plans) chosen = chosen + shown.plan.choices;
  const std::vector<std::string> metrics = metric_columns(spec);
  std::vector<Heading> headings = {{"role"}, {"plan"}, {"meets_targets"}};
  for (const Assignment& choice : chosen) headings.push_back({choice.name});
  for (const std::string& name : metrics)
    headings.push_back({name, spec.metrics[spec.metric_index(name)].unit});
  headings.insert(headings.end(),
                  {{"bottleneck"}, {"trade"}, {"must_change"}, {"caveats"}, {"eval"}, {"launch"}});
  for (Heading& heading : headings) heading.is_detail = true;
  rows.begin(headings);
  for (const ShownPlan& shown : plans) {
    const Candidate& plan = shown.plan;
    const bool is_first = &shown == &plans.front();
    std::vector<Value> row = {shown.role, search.describe(plan), shown.meets_targets ? 1.0 : 0.0};
    for (const Assignment& choice : chosen) {
      const std::string text = plan.choice(choice.name);
      row.push_back(parse_number(text) ? Value(*parse_number(text)) : text_or_nothing(text));
    }
    for (const std::string& name : metrics) row.emplace_back(plan[name]);
    for (const std::string& text :
         {plan.bottleneck,
          is_first ? "" : describe_trade(search, plan, plans.front().plan, "the first"),
          is_first && !shown.meets_targets ? search.what_must_change(plan) : "",
          join(plan.caveats, " "), shown.eval_command, shown.launch_command})
      row.push_back(text_or_nothing(text));
    rows.add(row);
  }
}

}  // namespace

std::vector<ShownPlan> choose_plans(PlanSearch& search, std::vector<Candidate> confirmed) {
  std::ranges::stable_sort(confirmed, {},
                           [&](const Candidate& plan) { return search.order(plan); });
  constexpr std::size_t most_shown = 3;
  std::vector<ShownPlan> shown;
  std::vector<std::string> designs;
  const auto show_first = [&](const auto& suits) {
    const auto found = std::ranges::find_if(confirmed, [&](const Candidate& plan) {
      return !index_of(designs, search.design_of(plan)) &&
             search.order(plan).front() == search.order(confirmed.front()).front() && suits(plan);
    });
    if (found == confirmed.end()) return;
    designs.push_back(search.design_of(*found));
    Candidate settled = search.settle(*found);
    const bool meets_targets = search.order(*found).front() == 0 && settled["meets_targets"] != 0;
    shown.push_back({"alternative", std::move(settled), meets_targets});
  };
  const auto any = [](const Candidate& /*plan*/) { return true; };
  show_first(any);
  const auto is_another_answer = [&](const Candidate& plan) {
    return std::ranges::none_of(shown, [&](const ShownPlan& one) {
      return search.family_of(one.plan) == search.family_of(plan);
    });
  };
  const auto gains = [&](const Candidate& plan) {
    return is_clearly_better_in_something(search, plan, confirmed.front());
  };
  const auto is_close = [&](const Candidate& plan) {
    return is_about_as_good(search, plan, confirmed.front());
  };
  show_first([&](const Candidate& plan) { return gains(plan) && is_close(plan); });
  show_first(is_another_answer);
  if (shown.size() < most_shown) show_first(gains);
  for (std::size_t left = most_shown - shown.size(); left > 0; --left) show_first(any);
  shown.front().role = shown.front().meets_targets ? "pick" : "nearest_miss";
  return shown;
}

void add_page(Answer& answer, RowSink& rows, const ModelSpec& spec, PlanSearch& search,
              const std::vector<ShownPlan>& plans) {
  using enum Section::Form;
  add_rows(rows, spec, search, plans);
  const ShownPlan& first = plans.front();
  std::vector<std::string> lines = search.account_for(first.plan);
  lines.insert(lines.begin(), search.describe(first.plan));
  if (!first.meets_targets) {
    lines.push_back(search.what_must_change(first.plan));
    answer.notices.push_back("no plan meets the targets. " + lines.back());
  }
  answer.add_texts(first.meets_targets ? "The pick, with 90% intervals in brackets"
                                       : "No plan meets the targets. The nearest miss",
                   lines, sentences);
  answer.add_texts("", {first.eval_command}, commands);
  answer.add_texts("Caveats", first.plan.caveats, sentences);
  for (const ShownPlan& other : std::span(plans).subspan(1)) {
    const bool is_present = other.role == "present";
    const std::string trade = describe_trade(search, other.plan, first.plan,
                                             first.meets_targets ? "the pick" : "the nearest miss");
    answer.add_texts(
        is_present ? "What you run now" : "An alternative",
        {search.describe(other.plan),
         other.meets_targets || !first.meets_targets ? trade : trade + " It misses the targets."},
        sentences);
    answer.add_texts("", {other.eval_command}, commands);
  }
}

}  // namespace isopleth::api
