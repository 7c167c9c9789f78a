// The times that requests took, and their mean and percentiles, in bounded memory.
#pragma once

#include <algorithm>
#include <vector>

#include "models/serving/results/report.hpp"

namespace isopleth::serving {

/// Reorders `values`.
Latency latency_of(std::vector<Seconds>& values);

/// Up to about a million times are kept. More are counted in bins under 0.1% wide, and a percentile
/// is then read from the means of its bins.
class LatencySample {
 public:
  void reserve(std::size_t count) { values_.reserve(std::min(count, most_kept)); }

  void add(Seconds time) {
    if (values_.size() == most_kept) bin_values();
    values_.push_back(time);
  }

  [[nodiscard]] std::size_t size() const { return binned_ + values_.size(); }

  /// Reorders the values.
  Latency latency();

 private:
  static constexpr std::size_t most_kept = 1 << 20;

  struct Bin {
    std::size_t count = 0;
    Seconds sum = 0;
  };

  void bin_values();
  Latency binned_latency();

  std::vector<Seconds> values_;
  std::vector<Bin> bins_;
  std::size_t binned_ = 0;
};

}  // namespace isopleth::serving
