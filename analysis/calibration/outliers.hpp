// Tells which of a table's measurements of one metric lie far from what the others predict.
#pragma once

#include <vector>

namespace isopleth {

/// How the logarithms of some errors are spread, whatever a few of them are.
struct ErrorSpread {
  double centre = 0;
  /// As a standard deviation.
  double scatter = 0;

  /// There must be some errors.
  explicit ErrorSpread(std::vector<double> errors);

  /// Whether a fit without that measurement is worth trying.
  [[nodiscard]] bool is_suspect(double error) const;

  /// For the error under such a fit. `variance` is that of its prediction: a run that alone tests
  /// some constant may well surprise, and is then news and no outlier.
  [[nodiscard]] bool is_outlier(double error, double variance) const;
};

}  // namespace isopleth
