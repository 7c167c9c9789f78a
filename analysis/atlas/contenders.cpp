#include "analysis/atlas/contenders.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <list>

namespace isopleth {
namespace {

/// A goal, the one that breaks its near ties, the two of a frontier, and four limits.
constexpr std::size_t most_measures = 8;

struct Contender {
  /// Less is better. The goals come first.
  std::array<double, most_measures> scores{};
  Index cell = 0;
};

class Skyline {
 public:
  Skyline(std::size_t goals, std::size_t measures) : goals_(goals), measures_(measures) {}

  /// `cell_of` gives its number, which only a tie or a new entry needs.
  template <class CellOf>
  void offer(Contender entry, const CellOf& cell_of) {
    for (auto rival = entries_.begin(); rival != entries_.end(); ++rival) {
      if (!is_no_worse(*rival, entry) ||
          !(wins_every_goal(*rival, entry) || rival->cell < cell_of()))
        continue;
      // The next cell is much like this one, so the same rival is tried first.
      std::iter_swap(rival, entries_.begin() + (rival - entries_.begin()) / 8);
      return;
    }
    entry.cell = cell_of();
    std::erase_if(entries_, [&](const Contender& rival) {
      return is_no_worse(entry, rival) &&
             (wins_every_goal(entry, rival) || entry.cell < rival.cell);
    });
    entries_.insert(entries_.begin(), entry);
  }

  [[nodiscard]] const std::vector<Contender>& entries() const { return entries_; }

 private:
  [[nodiscard]] bool is_no_worse(const Contender& one, const Contender& other) const {
    return std::equal(one.scores.begin(), one.scores.begin() + measures_, other.scores.begin(),
                      std::less_equal{});
  }
  /// Where a goal ties, the first cell wins.
  [[nodiscard]] bool wins_every_goal(const Contender& one, const Contender& other) const {
    return std::equal(one.scores.begin(), one.scores.begin() + goals_, other.scores.begin(),
                      std::less{});
  }

  std::size_t goals_, measures_;
  std::vector<Contender> entries_;
};

/// False once there are too many.
bool search_slice(Contenders& found, Scan& scan, std::size_t most) {
  const ContestRules& contest = found.contest;
  std::list<Score> scores;
  for (const Goal& goal : contest.goals) scores.emplace_back(scan, goal);
  for (const std::string& limit : contest.limits) scores.emplace_back(scan, Goal{limit});
  std::vector<std::string> conditions = contest.fixed;
  if (!contest.requirement.empty()) conditions.push_back(contest.requirement);
  CellFilter filter(scan, conditions);

  const Shape shape = scan.cube().layout().shape();
  Skyline skyline(contest.goals.size(), scores.size());
  const auto has_room = [&] { return found.cells.size() + skyline.entries().size() <= most; };
  scan.for_each_tile([&](const Box& box) {
    for (Index offset = 0, cells = volume(box.extent); offset < cells && has_room(); ++offset) {
      scan.seek(offset);
      if (!filter.admits()) continue;
      Contender entry;
      std::ranges::transform(scores, entry.scores.begin(),
                             [](const Score& score) { return std::fmin(score(), unbounded); });
      std::optional<Index> cell;
      skyline.offer(entry, [&] { return cell ? *cell : cell.emplace(box.cell(offset, shape)); });
    }
  });
  if (!has_room()) return false;
  for (const Contender& entry : skyline.entries()) found.cells.push_back(entry.cell);
  return true;
}

}  // namespace

Contenders find_contenders(const Cube& cube, const std::vector<std::vector<std::string>>& slices,
                           ContestRules contest, std::size_t most) {
  std::erase_if(contest.limits, [&](const std::string& limit) {
    return std::ranges::any_of(
        contest.goals, [&](const Goal& goal) { return goal.formula == limit && !goal.maximize; });
  });
  while (true) {
    Contenders found{contest};
    const bool fits = std::ranges::all_of(slices, [&](const std::vector<std::string>& at) {
      Scan scan(cube, at);
      return search_slice(found, scan, most);
    });
    if (fits) return found;
    if (contest.limits.empty()) return {};
    contest.limits.pop_back();
  }
}

}  // namespace isopleth
