// A configuration's place in a space where near ones are likely to give like results. Along each
// axis the furthest values are about 1 apart.
#pragma once

#include "sweeps/sweep.hpp"

namespace isopleth {

class SearchFeatures {
 public:
  /// Of the axes that `Sweep::configuration` names.
  explicit SearchFeatures(const Sweep& sweep);

  [[nodiscard]] const std::vector<std::size_t>& axis_of() const { return axis_of_; }

  /// An axis that is `moot` is at its middle, whatever its position.
  [[nodiscard]] std::vector<double> at(const Position& position, Dimensions moot) const;

 private:
  struct Column {
    std::size_t axis;
    /// For each position on it.
    std::vector<double> values;
  };

  void add_variable(const Sweep& sweep, std::size_t axis, std::size_t member);

  std::vector<Column> columns_;
  std::vector<std::size_t> axis_of_;
};

}  // namespace isopleth
