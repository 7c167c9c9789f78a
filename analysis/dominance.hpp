// Points with several scores each, of which less is better. One beats another if it is no worse in
// any score and better in one.
#pragma once

#include <algorithm>
#include <span>

#include "models/core/box.hpp"

namespace isopleth {

using Scores = std::span<const double>;

/// Calls `action(goals)`, with the usual counts as constants so that loops over them unroll.
template <class Action>
auto with_goal_count(std::size_t goals, Action action) {
  if (goals == 2) return action(std::integral_constant<std::size_t, 2>{});
  if (goals == 3) return action(std::integral_constant<std::size_t, 3>{});
  return action(goals);
}

/// Without branches, which would be mispredicted.
inline bool beats(Scores one, Scores other) {
  unsigned no_worse = 1;
  unsigned better = 0;
  for (std::size_t goal = 0; goal < other.size(); ++goal) {
    no_worse &= static_cast<unsigned>(one[goal] <= other[goal]);
    better |= static_cast<unsigned>(one[goal] < other[goal]);
  }
  return (no_worse & better) != 0;
}

/// Cells and their scores, none of which is NaN.
class ScoredCells {
 public:
  explicit ScoredCells(std::size_t goals = 0) : goals_(goals) {}

  [[nodiscard]] std::size_t goals() const { return goals_; }
  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  [[nodiscard]] Scores scores(std::size_t i) const { return {&scores_[i * goals_], goals_}; }
  [[nodiscard]] Index cell(std::size_t i) const { return cells_[i]; }

  void add(Scores scores, Index cell) {
    for (const double score : scores) scores_.push_back(score);
    cells_.push_back(cell);
  }

  /// Those that none of the others beats.
  [[nodiscard]] ScoredCells unbeaten() const;
  /// Of those that tie in all scores, only the least cell.
  [[nodiscard]] ScoredCells distinct() const;

 private:
  std::size_t goals_;
  std::vector<double> scores_;
  std::vector<Index> cells_;
};

/// A k-d tree, in which each node knows the least of each score below it. A search passes over the
/// nodes where even that would not do.
class DominanceTree {
 public:
  explicit DominanceTree(const ScoredCells& points);

  /// A point that beats these scores, or an empty span.
  [[nodiscard]] Scores victor_over(Scores scores) const;
  /// Whether some point is no worse in any score.
  [[nodiscard]] bool matches(Scores scores) const;

 private:
  template <class Suffices>
  [[nodiscard]] Scores find(Suffices suffices) const;

  std::size_t goals_;
  /// The root is node 1, the children of node n are 2n and 2n + 1, and the leaves are the points.
  std::size_t first_leaf_;
  /// By node; NaN for one with nothing below it.
  std::vector<double> corners_;
};

}  // namespace isopleth
