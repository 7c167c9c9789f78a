#include "models/running/keys.hpp"

#include "models/running/notation.hpp"

namespace isopleth::running {

Parameter gender_parameter() {
  return {.name = "gender",
          .meaning = "Whose constants apply",
          .kind = Kind::choice,
          .choices = gender_names.list(),
          .is_circumstance = true,
          .notation = read_gender};
}

Parameter time_parameter() {
  return {.name = "time_s",
          .meaning = "The result, in seconds or as 27:30.5",
          .unit = "s",
          .minimum = 1,
          .maximum = 1e6,
          .is_circumstance = true,
          .notation = read_time};
}

Parameter distance_parameter(const char* name, const char* meaning, const char* otherwise) {
  return {.name = name,
          .meaning = meaning,
          .unit = "m",
          .minimum = 30,
          .maximum = 2e5,
          .otherwise = otherwise,
          .is_circumstance = true,
          .notation = read_distance};
}

Parameter height_parameter(const char* name, const char* meaning, double minimum) {
  return {.name = name,
          .meaning = meaning,
          .unit = "ft",
          .minimum = minimum,
          .maximum = 15'000,
          .otherwise = "no adjustment",
          .is_circumstance = true,
          .notation = read_height};
}

Parameter temperature_parameter(const char* name, const char* meaning) {
  return {.name = name,
          .meaning = meaning,
          .unit = "degF",
          .minimum = -80,
          .maximum = 135,
          .otherwise = "no adjustment",
          .is_circumstance = true,
          .notation = read_temperature};
}

Parameter pressure_parameter() {
  return {.name = "pressure_hpa",
          .meaning = "Of the air at the race; 0 for unknown",
          .unit = "hPa",
          .minimum = 0,
          .maximum = 1200,
          .otherwise = "that of the altitude",
          .is_circumstance = true,
          .notation = read_pressure};
}

CoefficientKeys::CoefficientKeys(ModelSpec& spec) {
  const ParameterGroup group{spec, "Method"};
  const auto add = [&](Key<double>& key, const char* name, const char* meaning,
                       const char* fallback, double minimum, double maximum) {
    key = group.add<double>(0, {.name = name,
                                .meaning = meaning,
                                .minimum = minimum,
                                .maximum = maximum,
                                .fallback = fallback});
  };
  method = group.add<Method>(
      0, {.name = "method",
          .meaning = "As NRCD's package computes it, or with its apparent faults mended",
          .choices = method_names.list(),
          .fallback = "published"});
  add(heat_k, "heat_k", "Percent of time for each squared degree above the threshold", "0.0016", 0,
      0.1);
  add(heat_threshold, "heat_threshold_f", "Temperature plus dew point from which heat slows", "100",
      0, 300);
  riegel_b = group.add<double>(0, {.name = "riegel_b",
                                   .meaning = "The power of distance with which time grows",
                                   .minimum = 0,
                                   .maximum = 3,
                                   .otherwise = "1.055 for men and 1.08 for women",
                                   .follows = {"gender"}});
  add(gain_base, "gain_base", "Factor on time for each percent of climb", "1.04", 0.5, 2);
  add(loss_base, "loss_base", "Factor on time for each percent of descent", "0.9633", 0.5, 2);
  add(wind_cap, "wind_cap_mps", "The strongest wind that counts", "4", 0, 100);
}

Coefficients CoefficientKeys::at(const Point& point, Gender gender) const {
  return {.method = point[method],
          .heat_k = point[heat_k],
          .heat_threshold_f = point[heat_threshold],
          .riegel_b = point.value_or(riegel_b, usual_riegel_b[gender]),
          .gain_base = point[gain_base],
          .loss_base = point[loss_base],
          .wind_cap = point[wind_cap]};
}

std::vector<std::string> method_assumptions() {
  return {
      "The published method is that of nrcd 0.1.5, faults included: it makes uphill and headwind "
      "times slower still, and corrects a course's length twice. method=corrected mends them, with "
      "an endurance of -1.5 W/kg that is an assumption."};
}

}  // namespace isopleth::running
