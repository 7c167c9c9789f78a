#include "analysis/dominance.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "models/core/outcome.hpp"

namespace isopleth {
namespace {

ScoredCells surviving(const ScoredCells& points, const DominanceTree& rivals) {
  ScoredCells survivors(points.goals());
  Scores victor;
  for (std::size_t i = 0; i < points.size(); ++i) {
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

/// The front of a sample beats most of the others, and its tree is far cheaper than one of all.
ScoredCells ScoredCells::unbeaten() const {
  constexpr std::size_t sampled_one_in = 11;
  if (size() < sampled_one_in * sampled_one_in) return surviving(*this, DominanceTree(*this));
  ScoredCells sample(goals_);
  for (std::size_t i = 0; i < size(); i += sampled_one_in) sample.add(scores(i), cell(i));
  const ScoredCells rest = surviving(*this, DominanceTree(sample.unbeaten()));
  return surviving(rest, DominanceTree(rest));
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
  std::vector<std::size_t> members = numbers_below(points.size());
  build(points, members, 1, 0);
}

void DominanceTree::build(const ScoredCells& points, std::span<std::size_t> members,
                          std::size_t node, std::size_t goal) {
  if (members.empty()) return;
  double* corner = &corners_[node * goals_];
  if (node >= first_leaf_) {
    std::ranges::copy(points.scores(members.front()), corner);
    return;
  }
  const std::size_t half = (members.size() + 1) / 2;
  std::ranges::nth_element(members, members.begin() + static_cast<std::ptrdiff_t>(half), {},
                           [&](std::size_t i) { return points.scores(i)[goal]; });
  build(points, members.first(half), 2 * node, (goal + 1) % goals_);
  build(points, members.subspan(half), 2 * node + 1, (goal + 1) % goals_);
  // The left child is never empty, and std::min keeps its first argument against a NaN.
  for (std::size_t i = 0; i < goals_; ++i)
    corner[i] = std::min(corners_[2 * node * goals_ + i], corners_[(2 * node + 1) * goals_ + i]);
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
