#include "analysis/best.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "analysis/circumstances.hpp"
#include "analysis/range_ends.hpp"
#include "analysis/requirement.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

struct Entrant {
  /// Less is better. The second breaks ties in the first.
  double score;
  double second_score;
  Index cell;

  auto operator<=>(const Entrant&) const = default;
};

/// The best few of each group, by the group's row-major number.
using Podiums = std::map<Index, std::set<Entrant>>;

std::vector<std::size_t> axes_named(const Scan& scan, const std::vector<std::string>& names) {
  std::vector<std::size_t> axes;
  for (const std::string& name : names) {
    const std::size_t axis = at("--per", [&] { return scan.axis_named(name); });
    if (!index_of(axes, axis)) axes.push_back(axis);
  }
  return axes;
}

class Contest {
 public:
  Contest(Scan& scan, const BestQuestion& question)
      : scan_(scan), top_(question.top), per_(axes_named(scan, question.per)) {}

  /// One pass. `enter(group)` gives the current cell's scores, or nothing to leave it out. `bound`
  /// is the worst `score` that can matter, or NaN; in a contest by that score, it falls as the
  /// podium fills.
  template <class Enter>
  Podiums hold(CellFilter& filter, const Score& score, double bound, Enter enter) {
    const Shape shape = scan_.cube().layout().shape();
    const Shape groups = project(shape, per_);
    const bool lowers_bound = std::isnan(bound);
    Podiums podiums;
    const auto visit = [&](const Box& box, Index offset) {
      if (!filter.admits()) return;
      const Index group = per_.empty() ? 0 : flatten(project(box.position(offset), per_), groups);
      std::optional<Entrant> entrant = enter(group);
      if (!entrant || std::isnan(entrant->score)) return;
      std::set<Entrant>& podium = podiums[group];
      if (podium.size() == top_ && entrant->score > podium.rbegin()->score) return;
      entrant->cell = box.cell(offset, shape);
      if (podium.size() == top_ && *entrant > *podium.rbegin()) return;
      podium.insert(*entrant);
      if (podium.size() > top_) podium.erase(std::prev(podium.end()));
      if (lowers_bound && podium.size() == top_) bound = podium.rbegin()->score;
    };
    if (const auto variable = score.variable(); variable && per_.empty()) {
      scan_.for_each_cell_within(*variable, score.sign(), bound, visit);
    } else {
      scan_.for_each_cell(visit);
    }
    return podiums;
  }

 private:
  Scan& scan_;
  Index top_;
  std::vector<std::size_t> per_;
};

/// Among the cells that meet these conditions, which `tally` counts.
Podiums rank(Scan& scan, const BestQuestion& question, const std::vector<std::string>& conditions,
             Tally& tally) {
  Contest contest(scan, question);
  const Score score(scan, question.goal);
  const std::optional<Score> then =
      question.then ? std::optional<Score>(std::in_place, scan, *question.then) : std::nullopt;
  CellFilter filter(scan, conditions);
  Podiums podiums = contest.hold(filter, score, no_value, [&](Index /*group*/) {
    return std::optional(Entrant{.score = score()});
  });
  tally = filter.tally();
  if (!then || podiums.empty()) return podiums;

  const auto limit = [&](Index group) {
    const double best = podiums.at(group).begin()->score;
    return std::isinf(best) ? best : best + question.within * std::abs(best);
  };
  return contest.hold(filter, score, limit(podiums.begin()->first),
                      [&](Index group) -> std::optional<Entrant> {
                        const double first = score();
                        if (std::isnan(first) || first > limit(group)) return std::nullopt;
                        return Entrant{.score = (*then)(), .second_score = first};
                      });
}

}  // namespace

std::optional<Index> best_cell(Scan& scan, const BestQuestion& question) {
  Tally tally;
  const Podiums podiums = rank(scan, question, question.where, tally);
  if (podiums.empty()) return std::nullopt;
  return podiums.begin()->second.begin()->cell;
}

BestAnswer find_best(Scan& scan, const BestQuestion& question, const Catalog* catalog) {
  const std::vector<std::size_t> per = axes_named(scan, question.per);
  const Conditions conditions(scan, question.goals(), question.where, question.includes_misses);
  BestAnswer answer;
  const Podiums podiums = rank(scan, question, conditions.all(), answer.tally);
  answer.tally.counts = scan.count_cells();
  conditions.account_for_misses(scan, answer.tally);

  std::vector<Index> firsts;
  for (const auto& [group, podium] : podiums) {
    firsts.push_back(podium.begin()->cell);
    for (const Entrant& entrant : podium) {
      answer.winners.push_back(entrant.cell);
      answer.scores.push_back(question.then ? entrant.second_score : entrant.score);
    }
  }
  // No better plan lies beyond the end of a circumstance.
  std::vector<std::size_t> given = per;
  if (catalog != nullptr)
    std::ranges::copy(axes_named(scan, circumstances_chosen_among(scan, question, *catalog)),
                      std::back_inserter(given));
  answer.warnings = warnings_at_ends(scan, firsts, given, question.goals(), catalog);
  if (goal_for(scan.cube().layout(), Purpose::error) &&
      question.goal.formula.find(event_suffix) != std::string::npos)
    answer.warnings.emplace_back(
        "only cells that the closed form calls feasible compete, and the eval command is of its "
        "plan; for the choice of events alone, run with --fidelity event");
  answer.groups_without_winner = volume(project(scan.region().extent, per)) - podiums.size();
  return answer;
}

}  // namespace isopleth
