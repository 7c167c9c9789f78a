#include "models/running/cross_country.hpp"

#include "models/core/text.hpp"

namespace isopleth::running {
namespace {

Key<bool> add_step(ModelSpec& spec, const char* name, const char* meaning) {
  return spec.add<bool>({.name = name, .meaning = meaning, .fallback = "true", .group = "Steps"});
}

}  // namespace

Parameter results_parameter() {
  return {.name = "results", .meaning = "A table of results, or the folder of an NRCD release"};
}

CrossCountryKeys::CrossCountryKeys(ModelSpec& spec, bool nationals_count)
    : target(spec.add<double>(distance_parameter("target_m", "The distance to convert to",
                                                 "8000 for men and 6000 for women"))),
      with_nationals(spec.add<bool>({.name = "include_nationals",
                                     .meaning = "Whether national championships count",
                                     .fallback = nationals_count ? "true" : "false"})),
      use_heat(add_step(spec, "use_heat", "Adjust for temperature and dew point")),
      use_grade(add_step(spec, "use_grade", "Adjust for hills")),
      use_altitude(add_step(spec, "use_altitude", "Adjust for altitude")),
      use_length(add_step(spec, "use_length", "Take a course's measured length into account")),
      coefficients(spec) {}

Metres CrossCountryKeys::target_for(const Point& point, Gender gender) const {
  return point.value_or(target, ByGender{8000, 6000}[gender]);
}

double CrossCountryKeys::factor_for(Race race, const Point& point, Altitudes& altitudes) const {
  race.target = target_for(point, race.gender);
  if (!point[use_heat]) race.temperature_f = no_value;
  if (!point[use_grade]) race.gain = race.loss = no_value;
  if (!point[use_altitude]) race.altitude = no_value;
  if (!point[use_length]) race.actual = no_value;
  return adjustments_for(race, coefficients.at(point, race.gender), altitudes).applied_to(1);
}

Explanation CrossCountryKeys::explain(const Point& point, Gender gender,
                                      const Results& read) const {
  Explanation result;
  result.follow(target, target_for(point, gender));
  result.follow(coefficients.riegel_b, coefficients.at(point, gender).riegel_b);
  result.moot_if(true, "cross country has no wind step", coefficients.wind_cap);
  result.moot_if(!point[use_heat], "use_heat is off", coefficients.heat_k,
                 coefficients.heat_threshold);
  result.moot_if(!point[use_grade], "use_grade is off", coefficients.gain_base,
                 coefficients.loss_base);
  result.note_if(!read.unread_columns.empty(), "These columns of the results are not read: {}.",
                 join(read.unread_columns, ", "));
  result.note_if(read.without_course > 0,
                 "Results without a row in course_details.csv get no adjustment for heat, hills or "
                 "length; the release has {}.",
                 readable_number(real(read.without_course)));
  return result;
}

}  // namespace isopleth::running
