// What the models that read many cross-country results have in common: the parameters that say how
// a result is standardised.
#pragma once

#include "models/running/keys.hpp"
#include "models/running/results.hpp"

namespace isopleth::running {

Parameter results_parameter();

struct CrossCountryKeys {
  CrossCountryKeys(ModelSpec& spec, bool nationals_count);

  [[nodiscard]] Metres target_for(const Point& point, Gender gender) const;
  [[nodiscard]] bool counts(const Point& point, const Result& result) const {
    return !result.is_national || point[with_nationals];
  }
  /// In cross country every step is a factor.
  double factor_for(Race race, const Point& point, Altitudes& altitudes) const;
  [[nodiscard]] Explanation explain(const Point& point, Gender gender, const Results& read) const;

  Key<double> target;
  Key<bool> with_nationals, use_heat, use_grade, use_altitude, use_length;
  CoefficientKeys coefficients;
};

/// Extreme coefficients leave no positive time.
inline bool is_usable(double factor) { return factor > 0 && factor < 1e30; }

}  // namespace isopleth::running
