#include "analysis/lines.hpp"

#include <numeric>

#include "hdf5_schema/box_runs.hpp"
#include "models/core/error.hpp"

namespace isopleth {

Shape band_along(std::size_t along, const Grid& tiles) {
  Shape band = tiles.space;
  for (std::size_t axis = 0; axis < band.size(); ++axis) {
    if (axis == along) continue;
    band[axis] = tiles.tile[axis];
    if (band[axis] > 1) break;
  }
  return band;
}

BoxLines::BoxLines(const Shape& extent, std::size_t along)
    : stride(strides(extent)[along]), length(extent[along]), count(volume(extent) / length) {}

LineWalk::LineWalk(const Scan& scan, std::size_t along, const std::vector<Index>& positions,
                   std::size_t finding_width)
    : scan_(scan),
      along_(along),
      tiles_(scan.tiles()),
      findings_(finding_width, scan.budget().bytes) {
  if (tiles_.space[along] < scan.cube().layout().shape()[along]) {
    throw InputError("--at fixes {}, which --along follows; leave one out",
                     scan.variables()[along].name);
  }
  cut_into_legs(positions);
  // Where the positions jump to and fro, reading whole lines is cheaper than so many returns.
  if (legs_.size() > 4 * tiles_.counts()[along]) {
    const Index cells = scan.budget().bytes / scan.budget().threads / (8 * sizeof(double));
    Shape whole_lines(scan.rank(), 1);
    whole_lines[along] = tiles_.space[along];
    tiles_.tile = widen(whole_lines, tiles_.space, last_axis_first(scan.rank()), cells);
    cut_into_legs(positions);
  }
  lay_out_bundles();
}

void LineWalk::cut_into_legs(const std::vector<Index>& positions) {
  legs_.clear();
  for (const Index position : positions) {
    const Index step = position % tiles_.tile[along_];
    if (legs_.empty() || legs_.back().origin != position - step) legs_.push_back({position - step});
    legs_.back().steps.push_back(step);
  }
}

void LineWalk::lay_out_bundles() {
  bundles_ = tiles_;
  bundles_.space[along_] = bundles_.tile[along_] = 1;
  Shape band = band_along(along_, tiles_);
  band[along_] = 1;
  bundles_in_band_ = Grid{band, bundles_.tile}.size();
}

LineStretch LineWalk::stretch(Index item) const {
  const Leg& leg = legs_[item % legs_.size()];
  Box box = moved(bundles_.box(item / legs_.size()), scan_.region().origin);
  box.origin[along_] = leg.origin;
  box.extent[along_] = std::min(tiles_.tile[along_], tiles_.space[along_] - leg.origin);
  return {box, {box.extent, along_}, leg.steps, &leg == &legs_.front(), &leg == &legs_.back()};
}

void LineWalk::number_lines(const Box& box) {
  numbers_.resize(volume(box.extent));
  for_each_run(box, bundles_.space, [&](Index number, Index line, Index length) {
    std::iota(numbers_.data() + line, numbers_.data() + line + length, number);
  });
}

void LineWalk::report_band(const Reporter& report) {
  constexpr Index findings_between_stops = 1 << 12;
  const std::vector<CubeAxis>& axes = scan_.cube().layout().axes;
  Row row(scan_.variables().size(), no_value);
  Index reported = 0;
  findings_.drain([&](Index line, std::span<const double> finding) {
    if (++reported % findings_between_stops == 0) scan_.cube().allow_stop();
    for (std::size_t axis = axes.size(); axis-- > 0; line /= bundles_.space[axis])
      row[axis] = axes[axis].values[scan_.region().origin[axis] + line % bundles_.space[axis]];
    report(row, finding);
  });
}

void LineWalk::run(BoxReaders& readers, const Digester& digest, const Follower& follow,
                   const Reporter& report) {
  readers.read<BoxColumns>(
      bundles_.size() * legs_.size(), [&](Index item) { return stretch(item).box; },
      [&](BoxReader& reader, Index item, BoxColumns& columns) {
        digest(reader, stretch(item), columns);
      },
      [&](Index item, const BoxColumns& columns) {
        const LineStretch next = stretch(item);
        if (next.is_first) number_lines(bundles_.box(item / legs_.size()));
        follow(next, columns);
        if ((item + 1) % (bundles_in_band_ * legs_.size()) == 0) report_band(report);
      });
}

}  // namespace isopleth
