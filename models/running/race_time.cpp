#include "models/core/formula_model.hpp"
#include "models/running/keys.hpp"
#include "models/running/notation.hpp"
#include "models/running/running.hpp"

namespace isopleth {
namespace running {
namespace {

enum class InfeasibleResult { pace, adjustments };

struct RaceTime {
  ModelSpec spec{
      .name = "race_time",
      .summary = "A running time, standardised for distance, hills, altitude, heat, wind and track",
      .reasons = by_enumerator<InfeasibleResult, Reason>(
          {{InfeasibleResult::pace,
            {"pace", "nobody runs at this speed; a spreadsheet may have turned 27:30 into 27:30:00",
             "m/s"}},
           {InfeasibleResult::adjustments,
            {"adjustments", "the adjustments leave no positive time"}}}),
      .assumptions = method_assumptions()};

  template <class T>
  Key<T> add(const char* group, Parameter parameter) {
    parameter.group = group;
    return spec.add<T>(std::move(parameter));
  }

  Key<Sport> sport = add<Sport>("Result", {.name = "sport",
                                           .meaning = "Cross country, road or track",
                                           .choices = sport_names.list(),
                                           .fallback = "xc"});
  Key<Gender> gender = add<Gender>("Result", gender_parameter());
  Key<double> time = add<double>("Result", time_parameter());
  Key<double> distance = add<double>(
      "Result", distance_parameter("distance_m", "As announced, in metres or as 8k or 4 Mile", ""));
  Key<double> actual = add<double>(
      "Result", distance_parameter("actual_m", "As measured, in cross country", "as announced"));
  Key<double> target = add<double>(
      "Result",
      distance_parameter("target_m", "To convert a cross-country time to", "no conversion"));
  Key<bool> relay = add<bool>("Result", {.name = "relay",
                                         .meaning = "Relays get no wind, venue or altitude step",
                                         .fallback = "false"});
  Key<double> temperature =
      add<double>("Conditions", temperature_parameter("temperature_f", "Of the air"));
  Key<double> dew_point =
      add<double>("Conditions", temperature_parameter("dew_point_f", "Heat needs it too"));
  Key<double> gain =
      add<double>("Conditions", height_parameter("gain_ft", "All climbs together", 0));
  Key<double> loss =
      add<double>("Conditions", height_parameter("loss_ft", "All descents together", 0));
  Key<double> altitude = add<double>(
      "Conditions", height_parameter("altitude_ft", "Above sea level", lowest_altitude_ft));
  Key<double> pressure = add<double>("Conditions", pressure_parameter());
  Key<double> wind = add<double>("Conditions", {.name = "wind_mps",
                                                .meaning = "Positive from behind",
                                                .unit = "m/s",
                                                .minimum = -50,
                                                .maximum = 50,
                                                .otherwise = "no adjustment",
                                                .is_circumstance = true});
  Key<double> lap = add<double>("Track", distance_parameter("lap_m", "One lap", "no adjustment"));
  Key<bool> banked = add<bool>(
      "Track", {.name = "banked", .meaning = "Whether its bends are", .fallback = "false"});
  Key<Reference> reference = add<Reference>(
      "Track", {.name = "venue_reference",
                .meaning = "The track to convert to",
                .choices = reference_names.list(),
                .otherwise = "banked_oversized indoors, and outdoor_flat_400m outdoors",
                .follows = {"sport"}});
  CoefficientKeys coefficients{spec};

  MetricKey detail(const char* name, const char* meaning, const char* unit = "") {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit});
  }

  MetricKey standard = spec.add_metric({.name = "standard_time_s",
                                        .meaning = "The time under standard conditions",
                                        .unit = "s",
                                        .headline = true,
                                        .purpose = Purpose::time});
  MetricKey wind_added = detail("wind_s", "Added for wind, before the factors", "s");
  MetricKey heat = detail("heat_factor", "For temperature and dew point");
  MetricKey grade = detail("grade_factor", "For hills");
  MetricKey venue = detail("venue_factor", "For the track");
  MetricKey thin_air = detail("altitude_factor", "For altitude");
  MetricKey length = detail("length_factor", "For a course that is long or short");
  MetricKey converted = detail("target_factor", "For the target distance");

  Altitudes altitudes;

  [[nodiscard]] Race race_at(const Point& point) const {
    return {.sport = point[sport],
            .gender = point[gender],
            .distance = point[distance],
            .actual = point[actual],
            .target = point[target],
            .temperature_f = point[temperature],
            .dew_point_f = point[dew_point],
            .pressure_hpa = point[pressure],
            .gain = point[gain] * foot,
            .loss = point[loss] * foot,
            .altitude = point[altitude] * foot,
            .wind = point[wind],
            .lap = point[lap],
            .is_banked = point[banked],
            .is_relay = point[relay],
            .reference = point.value_or(reference, point[sport] == Sport::indoor
                                                       ? Reference::banked_oversized
                                                       : Reference::outdoor_flat_400m)};
  }

  void evaluate(const Point& point, Outcome& outcome) {
    const Race race = race_at(point);
    if (const double speed = race.distance / point[time]; speed < slowest || speed > fastest)
      return outcome.rule_out(InfeasibleResult::pace, {speed, std::clamp(speed, slowest, fastest)});
    const Adjustments found = adjustments_for(race, coefficients.at(point, race.gender), altitudes);
    outcome[standard] = found.applied_to(point[time]);
    if (found.heat <= 0 || !std::isnormal(outcome[standard]) || outcome[standard] < 0)
      return outcome.rule_out(InfeasibleResult::adjustments);
    outcome[wind_added] = found.wind;
    outcome[heat] = found.heat;
    outcome[grade] = found.grade;
    outcome[venue] = found.venue;
    outcome[thin_air] = found.altitude;
    outcome[length] = found.length;
    outcome[converted] = found.target;
  }

  [[nodiscard]] Explanation explain(const Point& point) const {
    const Race race = race_at(point);
    const auto lacks = [&](Key<double> key) { return !point.has(key); };
    Explanation result;
    result.follow(coefficients.riegel_b, coefficients.at(point, race.gender).riegel_b);
    result.follow(reference, static_cast<int>(race.reference));
    result.moot_if(race.sport != Sport::xc, "only cross country is converted by distance", actual,
                   target, coefficients.riegel_b);
    result.moot_if(lacks(temperature) || lacks(dew_point),
                   "heat needs both the temperature and the dew point", temperature, dew_point,
                   coefficients.heat_k, coefficients.heat_threshold);
    result.moot_if(lacks(gain), "there is no climb", coefficients.gain_base);
    result.moot_if(lacks(loss), "there is no descent", coefficients.loss_base);
    result.moot_if(race.is_relay || !(race.altitude >= 0),
                   "altitude counts from sea level up, and not in relays", altitude, pressure);
    result.moot_if(
        race.is_relay || race.sport != Sport::outdoor || race.distance > 400 || lacks(wind),
        "wind counts outdoors up to 400 m, and not in relays", wind, coefficients.wind_cap);
    const bool has_venue = race.is_on_a_track() && !race.is_relay && !lacks(lap);
    result.moot_if(!has_venue, "the venue counts on a track with a lap, and not in relays", lap,
                   reference);
    result.moot_if(!has_venue || race.sport != Sport::indoor || race.lap != 200,
                   "it counts only for an indoor lap of 200 m", banked);
    return result;
  }

  [[nodiscard]] Findings findings(const Point& /*point*/, const Outcome& outcome) const {
    if (!outcome.feasible) return {};
    return {.facts = {{"standard_time", clock_time(outcome.metrics[standard.index])}}};
  }
};

}  // namespace
}  // namespace running

CatalogEntry race_time_model() { return formula_model<running::RaceTime>(); }

}  // namespace isopleth
