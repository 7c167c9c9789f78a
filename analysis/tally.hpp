// Accounts for every cell that a question looked at, so that an empty answer can say which limit
// ruled out how many, and pending and failed cells are never passed over in silence.
#pragma once

#include <algorithm>

#include "analysis/scan.hpp"

namespace isopleth {

struct Limit {
  std::string meaning;
  std::string unit{};
  Index cells = 0;
  Shortfall nearest{};
};

/// The feasible plans that a question left out unasked, because they miss the model's requirement.
struct Misses {
  std::string condition{};
  Index cells = 0;
  /// In words, where no plan is left.
  std::string nearest{};
};

struct Tally {
  StatusCounts counts{};
  /// The cube's reasons by code, and then the question's own conditions.
  std::vector<Limit> limits{};
  /// The cells that are ok and meet every condition. A question that has some may pass over others
  /// unjudged, and then this and the limits count too few.
  Index admitted = 0;
  Misses misses{};

  /// Takes in the same question's tally of other cells.
  void add(const Tally& more);
};

/// Admits the cells that are ok and meet the conditions, and tallies the rest.
class CellFilter {
 public:
  CellFilter(Scan& scan, const std::vector<std::string>& where);

  /// Judges the scan's current cell.
  bool admits();

  /// Judges each cell of the loaded box, and makes its value NaN unless it is admitted.
  void blank_rejected(std::span<double> values);

  /// Whether the current cell meets the conditions, ok or not.
  [[nodiscard]] bool conditions_hold() const {
    return std::ranges::all_of(conditions_, &Expression::holds);
  }

  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  Scan& scan_;
  std::vector<Expression> conditions_;
  Tally tally_;
};

Tally tally_cells(const Cube& cube);

}  // namespace isopleth
