// The best cells of a cube. Values are compared as stored, and a tie goes to the first cell in
// row-major order.
#pragma once

#include <optional>

#include "analysis/goal.hpp"
#include "analysis/tally.hpp"
#include "models/core/catalog.hpp"

namespace isopleth {

struct BestQuestion {
  Goal goal;
  std::vector<std::string> where{};
  /// Axes along which each value gets winners of its own.
  std::vector<std::string> per{};
  Index top = 1;
  /// With `then`: of the cells within this fraction of the best, those that are best by `then`.
  double within = 0;
  std::optional<Goal> then{};
  /// Lets plans that miss the model's requirement compete.
  bool includes_misses = false;

  [[nodiscard]] std::vector<Goal> goals() const {
    return then ? std::vector{goal, *then} : std::vector{goal};
  }
};

struct BestAnswer {
  /// Group by group, best first: their row-major numbers, and their scores in the goal.
  std::vector<Index> winners;
  std::vector<double> scores;
  Tally tally;
  Index groups_without_winner = 0;
  /// Where a winner sits at the end of a range, beyond which something better may lie.
  std::vector<std::string> warnings{};
};

/// The first winner alone, among all that meet `where`, whether or not they meet the requirement.
std::optional<Index> best_cell(Scan& scan, const BestQuestion& question);

/// With a `catalog`, the end of a searched range gets no warning if it makes no difference.
BestAnswer find_best(Scan& scan, const BestQuestion& question, const Catalog* catalog = nullptr);

}  // namespace isopleth
