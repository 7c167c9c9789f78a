// The parameters that the running models, and a table of results, have in common.
#pragma once

#include "models/core/parameter_group.hpp"
#include "models/running/race.hpp"

namespace isopleth::running {

Parameter gender_parameter();
Parameter time_parameter();

/// These may be left out, with the result that `otherwise` describes.
Parameter distance_parameter(const char* name, const char* meaning, const char* otherwise);
Parameter height_parameter(const char* name, const char* meaning, double minimum);
Parameter temperature_parameter(const char* name, const char* meaning);
Parameter pressure_parameter();

/// Below sea level there is no adjustment, but the figure is still a fair one.
inline constexpr double lowest_altitude_ft = -1500;

struct CoefficientKeys {
  explicit CoefficientKeys(ModelSpec& spec);

  [[nodiscard]] Coefficients at(const Point& point, Gender gender) const;

  Key<Method> method{};
  Key<double> heat_k{}, heat_threshold{}, riegel_b{}, gain_base{}, loss_base{}, wind_cap{};
};

std::vector<std::string> method_assumptions();

}  // namespace isopleth::running
