// How a load rises and falls: a multiple of its rate at some times, and linear between them.
#pragma once

#include <vector>

#include "models/core/input_files.hpp"
#include "models/core/units.hpp"

namespace isopleth::serving {

inline constexpr Seconds longest_curve = 366 * day;

class LoadCurve {
 public:
  struct Knot {
    Seconds time = 0;
    double load = 0;
  };

  /// At least two, in order from time zero. Two at one time make a jump.
  explicit LoadCurve(std::vector<Knot> knots);
  static LoadCurve flat(Seconds duration) { return LoadCurve({{0, 1}, {duration, 1}}); }

  [[nodiscard]] Seconds duration() const { return knots_.back().time; }
  [[nodiscard]] double mean() const { return area() / duration(); }

  /// The integral of the load: how long the same requests would take at a load of 1.
  [[nodiscard]] Seconds area() const { return areas_.back(); }
  [[nodiscard]] Seconds area_until(Seconds time) const;
  /// The inverse of that.
  [[nodiscard]] Seconds time_of(Seconds area) const;

 private:
  /// The rise in load for each second, from this knot to the next.
  [[nodiscard]] double slope(std::size_t knot) const;

  std::vector<Knot> knots_;
  /// Until each knot.
  std::vector<Seconds> areas_;
};

/// From a table with the columns `time` and `load`. The curve starts at its first row.
LoadCurve parse_load_curve(const InputFile& file);

}  // namespace isopleth::serving
