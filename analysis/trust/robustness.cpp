#include "analysis/trust/robustness.hpp"

#include <numeric>

#include "analysis/cube_model.hpp"
#include "analysis/staleness.hpp"
#include "analysis/trust/rivals.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// The evaluations that one winner gets, however slow the model is.
constexpr std::size_t least_effort = 1000;

/// Many rivals run on a few stacks, and those that come nearest to winning go on to more.
class Race {
 public:
  Race(RivalSearch& search, std::vector<Rival> rivals, const BestQuestion& question)
      : search_(search), within_(question.then ? question.within : 0) {
    for (Rival& rival : rivals) runners_.push_back({std::move(rival)});
  }

  void run_on(std::span<const Shift> stacks) {
    for (Runner& runner : runners_) {
      for (const Shift& stack : stacks.subspan(runner.verdicts.size()))
        runner.verdicts.push_back(search_.judge(runner.rival, stack));
    }
  }

  /// The winner stays, and so does the plan that the cube holds for each cell that is left.
  void keep(std::size_t most) {
    std::vector<std::tuple<int, double, std::size_t>> order;
    order.reserve(runners_.size());
    for (std::size_t i = 0; i < runners_.size(); ++i) order.emplace_back(0, unbounded, i);
    for (std::size_t stack = 0; stack < stacks(); ++stack) {
      const Result result = result_on(stack);
      if (result.in_winners_cell) --std::get<int>(order[*result.in_winners_cell]);
      if (!result.best) continue;
      --std::get<int>(order[*result.best]);
      for (auto& [wins, nearest, i] : order) {
        const double behind =
            excess_over(verdict(*result.best, stack).score, verdict(i, stack).score);
        nearest = std::fmin(nearest, std::abs(behind) + verdict(i, stack).miss);
      }
    }
    std::ranges::sort(order);
    order.resize(std::min(order.size(), most));
    std::set<Position> places = {runners_.front().rival.place};
    std::set<Index> cells;
    for (const auto& [wins, nearest, i] : order) {
      places.insert(runners_[i].rival.place);
      cells.insert(runners_[i].rival.cell);
    }
    std::erase_if(runners_, [&](const Runner& runner) {
      const Rival& rival = runner.rival;
      return !places.contains(rival.place) && !(rival.is_stored && cells.contains(rival.cell));
    });
  }

  [[nodiscard]] Robustness outcome(const Sweep& sweep) const {
    std::vector<double> wins(runners_.size());
    std::vector<double> regrets;
    for (std::size_t stack = 0; stack < stacks(); ++stack) {
      const std::optional<std::size_t> best = result_on(stack).best;
      if (best) ++wins[*best];
      const Verdict& own = verdict(0, stack);
      if (!own.qualifies) continue;
      const Verdict& other = verdict(best.value_or(0), stack);
      regrets.push_back(std::fmax(0, excess_over(other.last_score, own.last_score)));
    }
    const auto all = static_cast<double>(stacks());
    const auto qualified = static_cast<double>(regrets.size());
    Robustness found{.stacks = stacks(),
                     .stays_best = wins.front() / all,
                     .disqualified = (all - qualified) / all};
    if (!regrets.empty()) {
      std::ranges::sort(regrets);
      found.mean_regret = std::accumulate(regrets.begin(), regrets.end(), 0.0) / qualified;
      found.high_regret = regrets[regrets.size() * 9 / 10];
    }
    wins.front() = 0;
    if (const auto second = std::ranges::max_element(wins); *second > 0) {
      found.runner_up = difference_of(static_cast<std::size_t>(second - wins.begin()), sweep);
      found.runner_up_best = *second / all;
    }
    return found;
  }

 private:
  struct Runner {
    Rival rival;
    std::vector<Verdict> verdicts{};
  };
  struct Result {
    std::optional<std::size_t> best, in_winners_cell;
  };

  [[nodiscard]] std::size_t stacks() const { return runners_.front().verdicts.size(); }
  [[nodiscard]] const Verdict& verdict(std::size_t runner, std::size_t stack) const {
    return runners_[runner].verdicts[stack];
  }

  /// Each cell chooses its plan, and then the question chooses a cell. Ties go to the earlier.
  [[nodiscard]] Result result_on(std::size_t stack) const {
    std::map<Index, std::size_t> chosen;
    for (std::size_t i = 0; i < runners_.size(); ++i) {
      if (!verdict(i, stack).is_eligible) continue;
      std::size_t& held = chosen.try_emplace(runners_[i].rival.cell, i).first->second;
      if (verdict(i, stack).objective < verdict(held, stack).objective) held = i;
    }
    Result result;
    if (const auto own = chosen.find(runners_.front().rival.cell); own != chosen.end())
      result.in_winners_cell = own->second;
    std::erase_if(chosen, [&](const auto& one) { return !verdict(one.second, stack).qualifies; });
    double least = unbounded;
    for (const auto& [cell, i] : chosen) least = std::min(least, verdict(i, stack).score);
    const auto standing = [&](std::size_t i) {
      return std::tuple(verdict(i, stack).last_score, verdict(i, stack).score, i);
    };
    for (const auto& [cell, i] : chosen) {
      if (excess_over(least, verdict(i, stack).score) > within_) continue;
      if (!result.best || standing(i) < standing(*result.best)) result.best = i;
    }
    return result;
  }

  [[nodiscard]] std::string difference_of(std::size_t runner, const Sweep& sweep) const {
    const Position& place = runners_[runner].rival.place;
    std::vector<std::string> words;
    for (std::size_t i = 0; i < place.size(); ++i) {
      if (place[i] == runners_.front().rival.place[i]) continue;
      const Axis& axis = sweep.dimensions[i];
      words.push_back(as_argument(
          axis.name, format_value(sweep.variables[axis.variables.front()], axis.value(place[i]))));
    }
    return join(words, " ");
  }

  RivalSearch& search_;
  double within_;
  std::vector<Runner> runners_;
};

/// The winners that share their values of `per`, and the cells that compete with them.
struct WinnersGroup {
  std::size_t first;
  Box region;
  std::vector<Index> leaders{};
};

std::vector<WinnersGroup> group_winners(const Scan& scan, const BestQuestion& question,
                                        const std::vector<Index>& winners, std::size_t most) {
  std::vector<WinnersGroup> groups;
  for (std::size_t i = 0; i < winners.size(); ++i) {
    const Position cell = unflatten(winners[i], scan.cube().layout().shape());
    Box region = scan.region();
    for (const std::string& name : question.per) {
      const std::size_t axis = scan.axis_named(name);
      region.origin[axis] = cell[axis];
      region.extent[axis] = 1;
    }
    if (groups.empty() || groups.back().region.origin != region.origin) {
      if (groups.size() == most) break;
      groups.push_back({i, region});
    }
    std::vector<Index>& leaders = groups.back().leaders;
    if (leaders.size() < leaders_for_robustness) leaders.push_back(winners[i]);
  }
  return groups;
}

/// Such as a plan whose pools are all of other architectures than its `gpu`.
bool is_unmoved(VariedPlan& plan, const VariedConstants& varied, std::span<const Shift> stacks) {
  const auto same = [](double one, double other) { return one == other || std::isnan(one); };
  return std::ranges::equal(varied.evaluate(plan, stacks[0]).metrics,
                            varied.evaluate(plan, stacks[1]).metrics, same);
}

Robustness judge_group(const Scan& scan, const Sweep& sweep, const BestQuestion& question,
                       Referee& referee, const WinnersGroup& group, std::size_t effort) {
  VariedConstants varied(sweep.settings.model(), referee.metrics(), sweep.options.seed);
  RivalSearch search(scan.cube(), sweep, referee, varied, group.region);
  const std::size_t starters = std::max<std::size_t>(effort / 64, 24);
  std::vector<Rival> rivals = search.find(group.leaders, effort / 8, starters);
  const std::vector<Shift> stacks = varied.draw(effort < 2 * least_effort ? 50 : 100);
  if (is_unmoved(rivals.front().plan, varied, stacks))
    throw InputError("none of the constants that vary bears on the winner");
  Race race(search, std::move(rivals), question);
  race.run_on(std::span(stacks).first(16));
  race.keep(starters / 3);
  race.run_on(std::span(stacks).first(48));
  race.keep(std::max<std::size_t>(starters / 12, 5));
  race.run_on(stacks);
  return race.outcome(sweep);
}

std::string as_percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share < 0.1 && share > 0 ? 1 : 0);
}

}  // namespace

std::vector<Robustness> judge_winners(const Scan& scan, const BestQuestion& question,
                                      const std::vector<Index>& winners, const Catalog& catalog) {
  const Provenance& made = scan.cube().layout().provenance;
  if (winners.empty() || spec_of(made, catalog).constants.empty()) return {};
  std::optional<Sweep> sweep;
  try {
    sweep.emplace(unchanged_sweep(made, catalog));
  } catch (const InputError& error) {
    return {{.unknown_because = error.what()}};
  }
  if (sweep->pays()) return {};
  Referee referee(scan.cube(), *sweep, question);
  if (!referee.can_judge()) return {};

  const std::size_t effort =
      std::max(least_effort, affordable_evaluations(sweep->settings.model(), referee.metrics()));
  const auto groups = group_winners(scan, question, winners, effort / least_effort);
  std::vector<Robustness> all;
  for (const WinnersGroup& group : groups) {
    try {
      all.push_back(judge_group(scan, *sweep, question, referee, group, effort / groups.size()));
    } catch (const InputError& error) {
      all.push_back({.unknown_because = error.what()});
    }
    all.back().winner = group.first;
  }
  return all;
}

std::string describe_robustness(const Robustness& found, const BestQuestion& question) {
  if (!found.unknown_because.empty())
    return fmt::format("That is unknown, because {}.", found.unknown_because);
  std::string text =
      fmt::format("It stays the best on {} of {} stacks within the profile's uncertainty",
                  as_percent(found.stays_best), found.stacks);
  text += found.runner_up.empty() ? "."
                                  : fmt::format("; the runner-up, with {}, wins on {}.",
                                                found.runner_up, as_percent(found.runner_up_best));
  if (found.disqualified > 0)
    text += fmt::format(" On {} it does not fit or misses a condition.",
                        as_percent(found.disqualified));
  if (!(found.mean_regret > 0)) return text;
  text += fmt::format(" {} loses {} in {} on average",
                      found.disqualified > 0 ? "On the rest, keeping it" : "Keeping it",
                      as_percent(found.mean_regret), question.goals().back().formula);
  if (found.high_regret == 0) return text + ".";
  return text + fmt::format(", and at most {} nine times in ten.", as_percent(found.high_regret));
}

}  // namespace isopleth
