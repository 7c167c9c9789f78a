// The conditions of a race, and the factors that take them out of a time. A figure that is not
// known is NaN, and a step that lacks its figures changes nothing.
#pragma once

#include <array>
#include <cmath>
#include <map>

#include "models/core/enumeration.hpp"
#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth::running {

using Metres = double;

inline constexpr Metres foot = 0.3048;
inline constexpr Metres mile = 1609.34;

/// In m/s: slower than any walk, and faster than any sprint.
inline constexpr double slowest = 0.3;
inline constexpr double fastest = 15;

enum class Sport { xc, road, indoor, outdoor };
inline constexpr auto sport_names = enum_names<Sport>({{Sport::xc, "xc"},
                                                       {Sport::road, "road"},
                                                       {Sport::indoor, "indoor"},
                                                       {Sport::outdoor, "outdoor"}});

enum class Gender { men, women };
inline constexpr auto gender_names = enum_names<Gender>({{Gender::men, "M"}, {Gender::women, "F"}});

enum class Reference { banked_oversized, indoor_flat, outdoor_flat_400m };
inline constexpr auto reference_names =
    enum_names<Reference>({{Reference::banked_oversized, "banked_oversized"},
                           {Reference::indoor_flat, "indoor_flat"},
                           {Reference::outdoor_flat_400m, "outdoor_flat_400m"}});

/// The second mends the faults that README.md lists.
enum class Method { published, corrected };
inline constexpr auto method_names =
    enum_names<Method>({{Method::published, "published"}, {Method::corrected, "corrected"}});

/// A figure for men and one for women.
struct ByGender {
  double men, women;

  constexpr double operator[](Gender gender) const { return gender == Gender::men ? men : women; }
};

inline constexpr ByGender usual_riegel_b{1.055, 1.08};

/// Of an athlete, a meet or a result.
inline constexpr double largest_id = 1e15;

struct Race {
  Sport sport = Sport::xc;
  Gender gender = Gender::men;
  Metres distance = no_value, actual = no_value, target = no_value;
  double temperature_f = no_value, dew_point_f = no_value, pressure_hpa = no_value;
  Metres gain = no_value, loss = no_value, altitude = no_value;
  /// Positive from behind, in m/s.
  double wind = no_value;
  Metres lap = no_value;
  bool is_banked = false, is_relay = false;
  Reference reference = Reference::banked_oversized;

  [[nodiscard]] bool is_on_a_track() const {
    return sport == Sport::indoor || sport == Sport::outdoor;
  }
  [[nodiscard]] Metres length() const {
    return sport == Sport::xc && !std::isnan(actual) ? actual : distance;
  }
};

struct Coefficients {
  Method method;
  double heat_k, heat_threshold_f, riegel_b, gain_base, loss_base, wind_cap;
};

struct Adjustments {
  Seconds wind = 0;
  double heat = 1, grade = 1, venue = 1, altitude = 1, length = 1, target = 1;

  [[nodiscard]] Seconds applied_to(Seconds time) const {
    return (time + wind) * heat * grade * venue * altitude * length * target;
  }
};

/// The time of a model runner at sea level, over that at the race's altitude. It costs two
/// searches, and many results share a course, so the factors are remembered.
class Altitudes {
 public:
  double factor(const Race& race, Method method);

 private:
  std::map<std::array<double, 5>, double> known_;
};

Seconds wind_seconds(const Race& race, const Coefficients& coefficients);
double venue_factor(const Race& race, Method method);

Adjustments adjustments_for(const Race& race, const Coefficients& coefficients,
                            Altitudes& altitudes);

}  // namespace isopleth::running
