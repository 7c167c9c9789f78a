#include "analysis/calibration/evidence_of_fit.hpp"

#include <cmath>

#include "models/core/error_process.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// The error of a few runs is mostly luck, so the usual error counts as some runs more.
double error_in(const Quantity& quantity, const ModelSpec& spec, const Calibration& calibration) {
  constexpr double runs_of_the_usual = 6;
  double sum = 0;
  double rows = 0;
  double most_rows = 0;
  for (const MetricErrors& errors : calibration.errors) {
    if (!index_of(quantity.measured_as, spec.metrics[errors.metric].name)) continue;
    sum += errors.expected * static_cast<double>(errors.rows);
    rows += static_cast<double>(errors.rows);
    most_rows = std::max(most_rows, static_cast<double>(errors.rows));
  }
  return std::lerp(quantity.usual_error, sum / rows, most_rows / (most_rows + runs_of_the_usual));
}

}  // namespace

Evidence evidence_of_fit(const ModelSpec& spec, const Calibration& calibration,
                         const Evidence& earlier) {
  if (calibration.errors.empty()) return earlier;
  Evidence evidence = earlier.anchors.empty() ? Evidence{} : earlier;
  if (!calibration.covariance.entries.empty()) evidence.covariance = calibration.covariance;
  if (calibration.features.empty()) return evidence;

  for (const Features& run : calibration.features) evidence.coverage.add(run);
  std::ranges::copy(calibration.features, std::back_inserter(evidence.anchors));
  evidence.anchors = choose_anchors(spec.features, std::move(evidence.anchors));
  evidence.errors.resize(spec.quantities.size(), no_value);
  for (std::size_t i = 0; i < spec.quantities.size(); ++i) {
    const Quantity& quantity = spec.quantities[i];
    double error = error_in(quantity, spec, calibration);
    if (const auto like = index_named(spec.quantities, quantity.like); like && std::isnan(error))
      error = error_in(spec.quantities[*like], spec, calibration);
    if (!std::isnan(error)) evidence.errors[i] = error;
  }
  return evidence;
}

}  // namespace isopleth
