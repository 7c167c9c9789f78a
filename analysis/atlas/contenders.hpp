// The plans that some limits could make the best. A page that holds these can answer as the whole
// cube would, however much of the rest it lacks.
#pragma once

#include "analysis/atlas/limits.hpp"
#include "analysis/best.hpp"

namespace isopleth {

/// The questions that the contenders answer.
struct ContestRules {
  /// Any of these may be the goal, or break its near ties.
  std::vector<Goal> goals;
  /// Any of these, and of the goals, may be bounded.
  std::vector<std::string> limits;
  /// These hold in every question, and so does the requirement that they leave implied.
  std::vector<std::string> fixed;
  std::string requirement{};
};

struct Contenders {
  /// Without goals, if even they alone leave too many.
  ContestRules contest;
  std::vector<Index> cells{};
};

/// In each of the slices, which are lists of `--at`. Where there would be more than `most`, the
/// last limits are left out of the contest.
Contenders find_contenders(const Cube& cube, const std::vector<std::vector<std::string>>& slices,
                           ContestRules contest, std::size_t most);

}  // namespace isopleth
