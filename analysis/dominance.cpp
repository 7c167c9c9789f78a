#include "analysis/dominance.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "models/core/outcome.hpp"

namespace isopleth {
namespace {

/// Of the points at every `step`th place.
ScoredCells surviving(const ScoredCells& points, std::size_t step, const DominanceTree& rivals) {
  ScoredCells survivors(points.goals());
  Scores victor;
  for (std::size_t i = 0; i < points.size(); i += step) {
    if (!victor.empty() && beats(victor, points.scores(i))) continue;
    victor = rivals.victor_over(points.scores(i));
    if (victor.empty()) survivors.add(points.scores(i), points.cell(i));
  }
  return survivors;
}

std::vector<std::size_t> numbers_below(std::size_t count) {
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

/// Takes ever larger samples. The front of one beats most of the next, so no tree is large.
ScoredCells ScoredCells::unbeaten() const {
  constexpr std::size_t growth = 11;
  std::size_t step = 1;
  while (step * growth * growth <= size()) step *= growth;
  ScoredCells front(goals_);
  for (; step > 0; step /= growth) {
    const ScoredCells rest = surviving(*this, step, DominanceTree(front));
    front = surviving(rest, 1, DominanceTree(rest));
  }
  return front;
}

ScoredCells ScoredCells::distinct() const {
  std::vector<std::size_t> order = numbers_below(size());
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return std::ranges::equal(scores(a), scores(b))
               ? cell(a) < cell(b)
               : std::ranges::lexicographical_compare(scores(a), scores(b));
  });
  ScoredCells firsts(goals_);
  for (const std::size_t i : order) {
    if (firsts.size() == 0 || !std::ranges::equal(scores(i), firsts.scores(firsts.size() - 1)))
      firsts.add(scores(i), cell(i));
  }
  return firsts;
}

DominanceTree::DominanceTree(const ScoredCells& points)
    : goals_(points.goals()),
      first_leaf_(std::bit_ceil(points.size())),
      corners_(2 * first_leaf_ * goals_, no_value) {
  std::vector<std::size_t> order = numbers_below(points.size());
  std::vector<std::span<std::size_t>> members(2 * first_leaf_);
  members[1] = order;
  for (std::size_t node = 1; node < first_leaf_; ++node) {
    const std::size_t goal = static_cast<std::size_t>(std::bit_width(node) - 1) % goals_;
    const std::span<std::size_t> own = members[node];
    const std::size_t half = (own.size() + 1) / 2;
    std::ranges::nth_element(own, own.begin() + static_cast<std::ptrdiff_t>(half), {},
                             [&](std::size_t i) { return points.scores(i)[goal]; });
    members[2 * node] = own.first(half);
    members[2 * node + 1] = own.subspan(half);
  }
  for (std::size_t leaf = first_leaf_; leaf < members.size(); ++leaf) {
    if (!members[leaf].empty())
      std::ranges::copy(points.scores(members[leaf].front()), &corners_[leaf * goals_]);
  }
  // A left child is empty only if the right one is, and std::min keeps its first against a NaN.
  for (std::size_t node = first_leaf_; --node > 0;) {
    for (std::size_t i = 0; i < goals_; ++i)
      corners_[node * goals_ + i] =
          std::min(corners_[2 * node * goals_ + i], corners_[(2 * node + 1) * goals_ + i]);
  }
}

template <class Suffices>
Scores DominanceTree::find(Suffices suffices) const {
  for (std::size_t node = 1;;) {
    const Scores corner(&corners_[node * goals_], goals_);
    if (suffices(corner)) {
      if (node >= first_leaf_) return corner;
      node *= 2;
      continue;
    }
    // Up past the right children, and over to the next.
    node >>= std::countr_one(node);
    if (node++ == 0) return {};
  }
}

Scores DominanceTree::victor_over(Scores scores) const {
  return with_goal_count(goals_, [&](auto goals) {
    return find([&](Scores corner) { return beats(corner, scores.first(goals)); });
  });
}

bool DominanceTree::matches(Scores scores) const {
  return !find([&](Scores corner) {
            return std::ranges::equal(corner, scores, std::less_equal{});
          }).empty();
}

}  // namespace isopleth
