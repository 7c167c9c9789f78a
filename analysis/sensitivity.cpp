#include "analysis/sensitivity.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/lines.hpp"
#include "hdf5_schema/box_runs.hpp"
#include "models/core/error.hpp"

namespace isopleth {
namespace {

/// Of a line, or of a stretch of one.
struct LineRange {
  double least = unbounded;
  double greatest = -unbounded;
  /// Counts no further than two.
  std::uint8_t values = 0;
  bool has_infeasible = false;

  void include(const LineRange& more) {
    least = std::min(least, more.least);
    greatest = std::max(greatest, more.greatest);
    values = static_cast<std::uint8_t>(std::min(2, values + more.values));
    has_infeasible = has_infeasible || more.has_infeasible;
  }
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

  LineTerms count(const LineRange& line) {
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

  void add(const LineCounts& more) {
    with_feasible += more.with_feasible;
    with_both += more.with_both;
    lines += more.lines;
    ratios += more.ratios;
    greatest_ratio = std::max(greatest_ratio, more.greatest_ratio);
  }
};

/// Lines along one axis: their terms if they are known whole, and otherwise their ranges so far.
struct LineSummaries {
  std::vector<LineTerms> terms;
  std::vector<LineRange> ranges;
  LineCounts counts;

  /// `values` are NaN where they do not count. `infeasible` is empty if no cell is.
  void summarise(const BoxLines& lines, bool are_whole, const std::vector<double>& values,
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
};

/// Adds up one axis's lines in row-major order, a band at a time.
class EffectSums {
 public:
  EffectSums(std::size_t axis, Grid bands) : axis_(axis), bands_(std::move(bands)) {}

  [[nodiscard]] std::size_t axis() const { return axis_; }
  [[nodiscard]] Index bytes() const {
    return volume(bands_.tile) / bands_.tile[axis_] * sizeof(LineRange);
  }

  /// Takes in the lines of a box. Bands must come in order, and each one's last cell last.
  void include(const LineSummaries& lines, Box box) {
    auto [origin, band] = bands_.box(bands_.locate(box.origin).first);
    std::ranges::transform(box.origin, origin, box.origin.begin(), std::minus{});
    const bool ends_band = flatten(box.position(volume(box.extent) - 1), band) + 1 == volume(band);
    box.origin[axis_] = 0;
    box.extent[axis_] = band[axis_] = 1;
    counts_.add(lines.counts);
    if (lines.ranges.empty()) {
      terms_.resize(volume(band));
      for_each_run(box, band, [&](Index to, Index from, Index length) {
        std::copy_n(&lines.terms[from], length, &terms_[to]);
      });
    } else {
      ranges_.resize(volume(band));
      for_each_run(box, band, [&](Index to, Index from, Index length) {
        for (Index i = 0; i < length; ++i) ranges_[to + i].include(lines.ranges[from + i]);
      });
    }
    if (ends_band) end_band();
  }

  [[nodiscard]] AxisEffect effect() const {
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

  [[nodiscard]] bool has_every_ratio() const { return counts_.ratios == counts_.lines; }

 private:
  void end_band() {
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

  std::size_t axis_;
  Grid bands_;
  LineCounts counts_;
  LineTerms sums_;
  std::vector<LineTerms> terms_;
  std::vector<LineRange> ranges_;
};

/// One reading of the region, band by band, for several axes.
struct EffectPass {
  Shape band;
  std::vector<EffectSums> axes{};
  Index bytes = 0;
};

/// Reads the tiles in row-major order, for as many of these axes as there is memory for. The lines
/// along an axis stay open until that axis has run its course, so late axes need the least.
EffectPass plan_row_major_pass(const Scan& scan, const std::vector<std::size_t>& axes) {
  const Grid tiles = scan.tiles();
  EffectPass pass{tiles.tile};
  for (std::size_t i = axes.size(); i-- > 0;) {
    Shape band = band_along(axes[i], tiles);
    for (std::size_t later = axes[i]; later < band.size(); ++later)
      band[later] = tiles.space[later];
    const EffectSums sums(axes[i], {tiles.space, band});
    if (pass.bytes + sums.bytes() > scan.budget().bytes) continue;
    pass.bytes += sums.bytes();
    pass.axes.push_back(sums);
  }
  return pass;
}

/// Follows the last of these axes, and serves the others that are whole in its bands. A band whose
/// lines would not fit in memory is cut smaller than its tiles, which are then read more than once.
EffectPass plan_pass_along_last(const Scan& scan, const std::vector<std::size_t>& axes) {
  const Grid tiles = scan.tiles();
  for (Shape band = band_along(axes.back(), tiles);;) {
    EffectPass pass{band};
    for (const std::size_t axis : axes) {
      if (band[axis] == tiles.space[axis])
        pass.bytes += pass.axes.emplace_back(axis, Grid{tiles.space, band}).bytes();
    }
    if (pass.bytes <= std::max<Index>(scan.budget().bytes, sizeof(LineRange))) return pass;
    std::size_t cut = 0;
    while (band[cut] == 1 || cut == axes.back()) ++cut;
    band[cut] = (band[cut] + 1) / 2;
  }
}

/// The region cut into bands, and each band into its shares of the tiles.
class BandShares {
 public:
  BandShares(const Grid& tiles, const Shape& band) : bands_{tiles.space, band}, tile_(tiles.tile) {
    // A band that is not cut at the tiles' edges may straddle one more.
    shares_ = Grid{band, tile_}.counts();
    for (std::size_t axis = 0; axis < band.size(); ++axis) {
      if (band[axis] > 1 && band[axis] < tiles.space[axis] && band[axis] != tile_[axis])
        ++shares_[axis];
    }
  }

  [[nodiscard]] Index size() const { return bands_.size() * volume(shares_); }

  /// It may be empty.
  [[nodiscard]] Box share(Index item) const {
    Box box = bands_.box(item / volume(shares_));
    const Position place = unflatten(item % volume(shares_), shares_);
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      const Index corner = (box.origin[axis] / tile_[axis] + place[axis]) * tile_[axis];
      const Index end = std::min(box.origin[axis] + box.extent[axis], corner + tile_[axis]);
      box.origin[axis] = std::max(box.origin[axis], corner);
      box.extent[axis] = end - std::min(end, box.origin[axis]);
    }
    return box;
  }

 private:
  Grid bands_;
  Shape tile_, shares_;
};

struct ShareSummary {
  std::vector<double> values;
  std::vector<std::uint8_t> infeasible;
  std::vector<LineSummaries> axes;

  void summarise(BoxReader& reader, const EffectPass& pass) {
    Scan& scan = reader.scan;
    reader.scores.front().of_box(values);
    const Index before = count_of(reader.filter.tally().counts, Status::infeasible);
    reader.filter.blank_rejected(values);
    for (double& value : values) value = std::isinf(value) ? no_value : value;
    infeasible.clear();
    if (count_of(reader.filter.tally().counts, Status::infeasible) > before) {
      infeasible.resize(values.size());
      std::ranges::transform(
          scan.column(scan.stored(CubeLayout::status)), infeasible.begin(),
          [](double code) { return static_cast<Status>(code) == Status::infeasible; });
    }
    axes.resize(pass.axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::size_t axis = pass.axes[i].axis();
      const BoxLines lines(scan.box().extent, axis);
      axes[i].summarise(lines, lines.length == scan.region().extent[axis], values, infeasible);
    }
  }
};

void run_pass(EffectPass& pass, BoxReaders& readers, const Scan& scan) {
  const BandShares shares(scan.tiles(), pass.band);
  readers.read<ShareSummary>(
      shares.size(), [&](Index item) { return moved(shares.share(item), scan.region().origin); },
      [&](BoxReader& reader, Index /*item*/, ShareSummary& summary) {
        if (volume(reader.scan.box().extent) > 0) summary.summarise(reader, pass);
      },
      [&](Index item, const ShareSummary& summary) {
        const Box share = shares.share(item);
        for (std::size_t i = 0; i < pass.axes.size() && volume(share.extent) > 0; ++i)
          pass.axes[i].include(summary.axes[i], share);
      });
}

}  // namespace

SensitivityAnswer find_sensitivity(Scan& scan, const std::string& formula,
                                   const std::vector<std::string>& where) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < scan.rank(); ++axis) {
    if (scan.region().extent[axis] > 1) axes.push_back(axis);
  }
  SensitivityAnswer answer;
  bool has_every_ratio = true;
  do {
    BoxReaders readers(scan, {{formula}}, where);
    if (axes.empty()) throw InputError("no axis has more than one value here; leave out an --at");
    EffectPass pass = plan_row_major_pass(scan, axes);
    if (pass.axes.size() < 2) pass = plan_pass_along_last(scan, axes);
    run_pass(pass, readers, scan);
    answer.tally = readers.tally();
    for (const EffectSums& sums : pass.axes) {
      answer.effects.push_back(sums.effect());
      has_every_ratio = has_every_ratio && sums.has_every_ratio();
      std::erase(axes, sums.axis());
    }
  } while (!axes.empty());
  std::ranges::sort(answer.effects, {}, [&](const AxisEffect& effect) {
    return std::pair(-std::fmax(-1, has_every_ratio ? effect.typical_ratio : effect.mean_range),
                     effect.axis);
  });
  return answer;
}

}  // namespace isopleth
