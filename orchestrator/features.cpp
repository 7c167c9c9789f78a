#include "orchestrator/features.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

namespace isopleth {

SearchFeatures::SearchFeatures(const Sweep& sweep) {
  const Dimensions varied = sweep.configuration();
  for (std::size_t axis = 0, number = 0; axis < sweep.rank; ++axis) {
    const std::size_t members = sweep.axes()[axis].variables.size();
    if (!varied[axis] || sweep.axes()[axis].size() == 1) continue;
    const std::size_t first = columns_.size();
    for (std::size_t member = 0; member < members; ++member) add_variable(sweep, axis, member);
    for (std::size_t i = first; i < columns_.size(); ++i) {
      for (double& value : columns_[i].values) value /= std::sqrt(static_cast<double>(members));
    }
    axis_of_.resize(columns_.size(), number++);
  }
}

/// Numbers go by their rank, since users space an axis as they expect its effect to be spaced.
/// Names are all equally far apart.
void SearchFeatures::add_variable(const Sweep& sweep, std::size_t axis, std::size_t member) {
  const Axis& along = sweep.axes()[axis];
  std::vector<double> values(along.size());
  for (Index i = 0; i < along.size(); ++i) values[i] = along.value(i, member);
  std::set<double> seen;
  std::ranges::remove_copy_if(values, std::inserter(seen, seen.end()),
                              [](double value) { return std::isnan(value); });
  const std::vector<double> distinct(seen.begin(), seen.end());
  const auto add = [&](auto feature_of) {
    std::ranges::transform(
        values, std::back_inserter(columns_.emplace_back(Column{axis, {}}).values), feature_of);
  };
  if (!sweep.variables[along.variables[member]].is_number()) {
    for (const double name : distinct)
      add([&](double value) { return value == name ? 1 / std::numbers::sqrt2 : 0; });
  } else if (distinct.size() > 1) {
    add([&](double value) {
      return std::isnan(value)
                 ? 0.5
                 : real(std::ranges::lower_bound(distinct, value) - distinct.begin()) /
                       real(std::ssize(distinct) - 1);
    });
  }
}

std::vector<double> SearchFeatures::at(const Position& position, Dimensions moot) const {
  std::vector<double> features(columns_.size());
  std::ranges::transform(columns_, features.begin(), [&](const Column& column) {
    const auto& [axis, values] = column;
    return moot[axis]
               ? std::accumulate(values.begin(), values.end(), 0.0) / real(std::ssize(values))
               : values[position[axis]];
  });
  return features;
}

}  // namespace isopleth
