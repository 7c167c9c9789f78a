// The cells that no other beats: none is as good in every goal and better in one. Cells that tie in
// all goals are all kept.
#pragma once

#include "analysis/goal.hpp"
#include "analysis/tally.hpp"

namespace isopleth {

struct ParetoQuestion {
  std::vector<Goal> goals;
  std::vector<std::string> where{};
  /// Also the cells that are within this fraction of some cell of the front, in every goal.
  double within = 0;
  /// Of cells that tie in all goals, only the first.
  bool distinct = false;
  /// Lets plans that miss the model's requirement compete.
  bool includes_misses = false;
  /// A longer answer is refused.
  Index most_cells = 1'000'000;
};

struct FrontCell {
  /// One for each goal; less is better.
  std::vector<double> scores;
  Index cell = 0;
  bool is_on_front = true;

  auto operator<=>(const FrontCell&) const = default;
};

struct ParetoAnswer {
  /// From the best in the first goal.
  std::vector<FrontCell> cells;
  Tally tally;
};

ParetoAnswer find_front(Scan& scan, const ParetoQuestion& question);

}  // namespace isopleth
