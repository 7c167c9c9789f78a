#include "orchestrator/search.hpp"

#include <algorithm>
#include <map>

#include "analysis/draw_distinct.hpp"
#include "orchestrator/search_space.hpp"
#include "orchestrator/task_builder.hpp"

namespace isopleth {
namespace {

/// Of a larger space, a pick is made among a sample of this many, and the neighbours of what was
/// tried.
constexpr Index most_considered = 5000;
/// A space is drawn from this many times over, in search of that many that are feasible.
constexpr Index most_draws = 200 * most_considered;

class Picker {
 public:
  Picker(const Sweep& sweep, const Journal& journal)
      : space_(sweep, journal), counts_(journal.header().tiling.cells.counts()) {
    const Index items = volume(counts_);
    for (const Index item : draw_distinct(items, std::min(items, most_draws), sweep.options.seed)) {
      if (!space_.untried(item).objectives.empty()) sample_.push_back(item);
      if (sample_.size() == most_considered) break;
    }
  }

  std::vector<Index> batch_after(const std::set<Index>& tried, Index size) {
    SearchState state = space_.outline();
    for (const Index item : tried) state.tried.push_back(space_.tried(item));
    std::vector<Index> items;
    std::set<Index> seen = tried;
    const auto consider = [&](Index item) {
      if (!seen.insert(item).second || space_.untried(item).objectives.empty()) return;
      items.push_back(item);
      state.untried.push_back(space_.untried(item));
    };
    std::ranges::for_each(sample_, consider);
    for (const Index item : tried) std::ranges::for_each(neighbours_of(item), consider);

    std::vector<Index> picks;
    for (const std::size_t place : propose(state, size)) picks.push_back(items[place]);
    return picks;
  }

 private:
  /// Those that differ along one axis, by a power of two.
  [[nodiscard]] std::vector<Index> neighbours_of(Index item) const {
    const Position position = unflatten(item, counts_);
    const Shape steps = strides(counts_);
    std::vector<Index> items;
    for (std::size_t axis = 0; axis < counts_.size(); ++axis) {
      for (Index distance = 1; distance < counts_[axis]; distance *= 2) {
        if (distance <= position[axis]) items.push_back(item - distance * steps[axis]);
        if (position[axis] + distance < counts_[axis])
          items.push_back(item + distance * steps[axis]);
      }
    }
    return items;
  }

  SearchSpace space_;
  Shape counts_;
  std::vector<Index> sample_;
};

}  // namespace

/// A run may have stopped in the middle of a batch. So the picks are made again from the start,
/// with the journal's results, for as long as they are the journal's own.
bool search(const Sweep& sweep, const Journal& journal, const std::set<Index>& given,
            const Budget& budget) {
  const auto& [left, evaluate] = budget;
  if (left() == 0) return true;
  Picker picker(sweep, journal);
  std::set<Index> tried = sweep.batch == 1 ? journal.items() : given;
  while (left() > 0) {
    const std::vector<Index> picks = picker.batch_after(tried, sweep.batch);
    std::vector<Index> fresh = picks;
    std::erase_if(fresh, [&](Index item) { return journal.has(item); });
    const bool has_other_picks =
        tried.size() + picks.size() - fresh.size() < journal.items().size();
    if (has_other_picks && (!fresh.empty() || picks.empty())) {
      tried = journal.items();
      continue;
    }
    if (picks.empty()) break;
    const bool is_whole = fresh.size() <= left();
    fresh.resize(std::min<Index>(fresh.size(), left()));
    if (!evaluate(fresh)) return false;
    if (is_whole) tried.insert(picks.begin(), picks.end());
  }
  return true;
}

}  // namespace isopleth
