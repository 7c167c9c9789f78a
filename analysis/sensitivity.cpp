#include "analysis/sensitivity.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/line_effects.hpp"
#include "models/core/error.hpp"

namespace isopleth {
namespace {

/// One reading of the region, slab by slab, for several axes.
struct EffectPass {
  Shape slab;
  std::vector<EffectSums> axes{};
  Index bytes = 0;
};

/// Reads the tiles in row-major order, for as many of these axes as there is memory for. The lines
/// along an axis stay open until that axis has run its course, so late axes need the least.
EffectPass plan_row_major_pass(const Scan& scan, const std::vector<std::size_t>& axes) {
  const Grid tiles = scan.tiles();
  EffectPass pass{tiles.tile};
  for (std::size_t i = axes.size(); i-- > 0;) {
    Shape slab = slab_along(axes[i], tiles);
    for (std::size_t later = axes[i]; later < slab.size(); ++later)
      slab[later] = tiles.space[later];
    const EffectSums sums(axes[i], {tiles.space, slab});
    if (pass.bytes + sums.bytes() > scan.budget().bytes) continue;
    pass.bytes += sums.bytes();
    pass.axes.push_back(sums);
  }
  return pass;
}

/// Follows the last of these axes, and serves the others that are whole in its slabs. A slab whose
/// lines would not fit in memory is cut smaller than its tiles, which are then read more than once.
EffectPass plan_pass_along_last(const Scan& scan, const std::vector<std::size_t>& axes) {
  const Grid tiles = scan.tiles();
  for (Shape slab = slab_along(axes.back(), tiles);;) {
    EffectPass pass{slab};
    for (const std::size_t axis : axes) {
      if (slab[axis] == tiles.space[axis])
        pass.bytes += pass.axes.emplace_back(axis, Grid{tiles.space, slab}).bytes();
    }
    if (pass.bytes <= std::max<Index>(scan.budget().bytes, sizeof(LineRange))) return pass;
    std::size_t cut = 0;
    while (slab[cut] == 1 || cut == axes.back()) ++cut;
    slab[cut] = (slab[cut] + 1) / 2;
  }
}

/// The region cut into slabs, and each slab into its shares of the tiles.
class SlabShares {
 public:
  SlabShares(const Grid& tiles, const Shape& slab) : slabs_{tiles.space, slab}, tile_(tiles.tile) {
    // A slab that is not cut at the tiles' edges may straddle one more.
    shares_ = Grid{slab, tile_}.counts();
    for (std::size_t axis = 0; axis < slab.size(); ++axis) {
      if (slab[axis] > 1 && slab[axis] < tiles.space[axis] && slab[axis] != tile_[axis])
        ++shares_[axis];
    }
  }

  [[nodiscard]] Index size() const { return slabs_.size() * volume(shares_); }

  /// It may be empty.
  [[nodiscard]] Box share(Index item) const {
    Box box = slabs_.box(item / volume(shares_));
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
  Grid slabs_;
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
  const SlabShares shares(scan.tiles(), pass.slab);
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
