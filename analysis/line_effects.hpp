// An axis's effect on a metric, added up from the metric's range on each line along that axis.
#pragma once

#include "analysis/lines.hpp"
#include "analysis/sensitivity.hpp"

namespace isopleth {

/// Of a line, or of a stretch of one.
struct LineRange {
  double least = unbounded;
  double greatest = -unbounded;
  /// Counts no further than two.
  std::uint8_t values = 0;
  bool has_infeasible = false;

  void include(const LineRange& more);
};

/// What a line adds to the two sums whose last digits depend on the order of adding.
struct LineTerms {
  double range = 0;
  double log_ratio = 0;
};

/// The rest, which any thread can count.
struct LineCounts {
  Index with_feasible = 0, with_both = 0, lines = 0, ratios = 0;
  double greatest_ratio = 0;

  LineTerms count(const LineRange& line);
  void add(const LineCounts& more);
};

/// Lines along one axis: their terms if they are known whole, and otherwise their ranges so far.
struct LineSummaries {
  std::vector<LineTerms> terms;
  std::vector<LineRange> ranges;
  LineCounts counts;

  /// `values` are NaN where they do not count. `infeasible` is empty if no cell is.
  void summarise(const BoxLines& lines, bool are_whole, const std::vector<double>& values,
                 const std::vector<std::uint8_t>& infeasible);
};

/// Adds up one axis's lines in row-major order, a slab at a time.
class EffectSums {
 public:
  EffectSums(std::size_t axis, Grid slabs) : axis_(axis), slabs_(std::move(slabs)) {}

  [[nodiscard]] std::size_t axis() const { return axis_; }
  [[nodiscard]] Index bytes() const {
    return volume(slabs_.tile) / slabs_.tile[axis_] * sizeof(LineRange);
  }

  /// Takes in the lines of a box. Slabs must come in order, and each one's last cell last.
  void include(const LineSummaries& lines, Box box);

  [[nodiscard]] AxisEffect effect() const;
  [[nodiscard]] bool has_every_ratio() const { return counts_.ratios == counts_.lines; }

 private:
  void end_slab();

  std::size_t axis_;
  Grid slabs_;
  LineCounts counts_;
  LineTerms sums_;
  std::vector<LineTerms> terms_;
  std::vector<LineRange> ranges_;
};

}  // namespace isopleth
