#include "analysis/line_effects.hpp"

#include <algorithm>
#include <cmath>

#include "hdf5_schema/box_runs.hpp"

namespace isopleth {

void LineRange::include(const LineRange& more) {
  least = std::min(least, more.least);
  greatest = std::max(greatest, more.greatest);
  values = static_cast<std::uint8_t>(std::min(2, values + more.values));
  has_infeasible = has_infeasible || more.has_infeasible;
}

LineTerms LineCounts::count(const LineRange& line) {
  if (line.values == 0) return {};
  ++with_feasible;
  with_both += line.has_infeasible ? 1 : 0;
  if (line.values == 1) return {};
  ++lines;
  if (line.least <= 0) return {.range = line.greatest - line.least};
  ++ratios;
  const double ratio = line.greatest / line.least;
  greatest_ratio = std::max(greatest_ratio, ratio);
  return {line.greatest - line.least, std::log(ratio)};
}

void LineCounts::add(const LineCounts& more) {
  with_feasible += more.with_feasible;
  with_both += more.with_both;
  lines += more.lines;
  ratios += more.ratios;
  greatest_ratio = std::max(greatest_ratio, more.greatest_ratio);
}

void LineSummaries::summarise(const BoxLines& lines, bool are_whole,
                              const std::vector<double>& values,
                              const std::vector<std::uint8_t>& infeasible) {
  terms.resize(are_whole ? lines.count : 0);
  ranges.resize(are_whole ? 0 : lines.count);
  LineCounts counted;
  const Index stride = lines.stride;
  lines.for_each([&](Index line, Index start) {
    const Index end = start + lines.length * stride;
    LineRange range;
    Index gaps = 0;
    for (Index offset = start; offset < end; offset += stride) {
      // These keep their first argument against a NaN.
      range.least = std::min(range.least, values[offset]);
      range.greatest = std::max(range.greatest, values[offset]);
      gaps += std::isnan(values[offset]) ? 1 : 0;
    }
    range.values = static_cast<std::uint8_t>(std::min<Index>(2, lines.length - gaps));
    for (Index offset = start; gaps > 0 && !infeasible.empty() && offset < end; offset += stride)
      range.has_infeasible = range.has_infeasible || infeasible[offset] != 0;
    if (are_whole) {
      terms[line] = counted.count(range);
    } else {
      ranges[line] = range;
    }
  });
  counts = counted;
}

void EffectSums::include(const LineSummaries& lines, Box box) {
  auto [origin, slab] = slabs_.box(slabs_.locate(box.origin).first);
  std::ranges::transform(box.origin, origin, box.origin.begin(), std::minus{});
  const bool ends_slab = flatten(box.position(volume(box.extent) - 1), slab) + 1 == volume(slab);
  box.origin[axis_] = 0;
  box.extent[axis_] = slab[axis_] = 1;
  counts_.add(lines.counts);
  if (lines.ranges.empty()) {
    terms_.resize(volume(slab));
    for_each_run(box, slab, [&](Index to, Index from, Index length) {
      std::copy_n(&lines.terms[from], length, &terms_[to]);
    });
  } else {
    ranges_.resize(volume(slab));
    for_each_run(box, slab, [&](Index to, Index from, Index length) {
      for (Index i = 0; i < length; ++i) ranges_[to + i].include(lines.ranges[from + i]);
    });
  }
  if (ends_slab) end_slab();
}

AxisEffect EffectSums::effect() const {
  const auto mean = [](auto sum, Index count) {
    return static_cast<double>(sum) / static_cast<double>(count);
  };
  return {axis_,
          counts_.lines,
          std::exp(mean(sums_.log_ratio, counts_.ratios)),
          counts_.ratios > 0 ? counts_.greatest_ratio : no_value,
          mean(sums_.range, counts_.lines),
          mean(counts_.with_both, counts_.with_feasible)};
}

void EffectSums::end_slab() {
  LineTerms sums = sums_;
  const auto add = [&](const LineTerms& line) {
    sums.range += line.range;
    sums.log_ratio += line.log_ratio;
  };
  std::ranges::for_each(terms_, add);
  for (const LineRange& range : ranges_) add(counts_.count(range));
  ranges_.clear();
  sums_ = sums;
}

}  // namespace isopleth
