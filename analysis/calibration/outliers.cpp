#include "analysis/calibration/outliers.hpp"

#include <cmath>

#include "models/core/median.hpp"

namespace isopleth {
namespace {

/// A factor of 1.5. The models' own errors have long tails, so nothing nearer is blamed on the run.
constexpr double least_outlying_error = 0.405;
constexpr double outlying_scatters = 5;
constexpr double outlying_deviations = 3;

}  // namespace

ErrorSpread::ErrorSpread(std::vector<double> errors) : centre(median_of(errors)) {
  constexpr double deviations_in_a_median = 1.4826;
  for (double& error : errors) error = std::abs(error - centre);
  scatter = deviations_in_a_median * median_of(std::move(errors));
}

bool ErrorSpread::is_suspect(double error) const {
  // A fit that held the measurement has moved towards it.
  constexpr double left_after_a_fit = 0.6;
  return std::abs(error - centre) >
         left_after_a_fit * std::max(least_outlying_error, outlying_scatters * scatter);
}

bool ErrorSpread::is_outlier(double error, double variance) const {
  return std::abs(error - centre) >
         std::max(least_outlying_error, std::hypot(outlying_scatters * scatter,
                                                   outlying_deviations * std::sqrt(variance)));
}

}  // namespace isopleth
