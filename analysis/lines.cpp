#include "analysis/lines.hpp"

#include <numeric>

#include "hdf5_schema/box_runs.hpp"
#include "models/core/error.hpp"

namespace isopleth {

Shape slab_along(std::size_t along, const Grid& tiles) {
  Shape slab = tiles.space;
  for (std::size_t axis = 0; axis < slab.size(); ++axis) {
    if (axis == along) continue;
    slab[axis] = tiles.tile[axis];
    if (slab[axis] > 1) break;
  }
  return slab;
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
  cut_into_segments(positions);
  // Where the positions jump to and fro, reading whole lines is cheaper than so many returns.
  if (segments_.size() > 4 * tiles_.counts()[along]) {
    const Index cells = scan.budget().bytes / scan.budget().threads / (8 * sizeof(double));
    Shape whole_lines(scan.rank(), 1);
    whole_lines[along] = tiles_.space[along];
    tiles_.tile = widen(whole_lines, tiles_.space, last_axis_first(scan.rank()), cells);
    cut_into_segments(positions);
  }
  lay_out_pencils();
}

void LineWalk::cut_into_segments(const std::vector<Index>& positions) {
  segments_.clear();
  for (const Index position : positions) {
    const Index step = position % tiles_.tile[along_];
    if (segments_.empty() || segments_.back().origin != position - step)
      segments_.push_back({position - step});
    segments_.back().steps.push_back(step);
  }
}

void LineWalk::lay_out_pencils() {
  pencils_ = tiles_;
  pencils_.space[along_] = pencils_.tile[along_] = 1;
  Shape slab = slab_along(along_, tiles_);
  slab[along_] = 1;
  pencils_in_slab_ = Grid{slab, pencils_.tile}.size();
}

LineStretch LineWalk::stretch(Index item) const {
  const Segment& segment = segments_[item % segments_.size()];
  Box box = moved(pencils_.box(item / segments_.size()), scan_.region().origin);
  box.origin[along_] = segment.origin;
  box.extent[along_] = std::min(tiles_.tile[along_], tiles_.space[along_] - segment.origin);
  return {box,
          {box.extent, along_},
          segment.steps,
          &segment == &segments_.front(),
          &segment == &segments_.back()};
}

void LineWalk::number_lines(const Box& box) {
  numbers_.resize(volume(box.extent));
  for_each_run(box, pencils_.space, [&](Index number, Index line, Index length) {
    std::iota(numbers_.data() + line, numbers_.data() + line + length, number);
  });
}

void LineWalk::report_slab(const Reporter& report) {
  constexpr Index findings_between_stops = 1 << 12;
  const std::vector<CubeAxis>& axes = scan_.cube().layout().axes;
  Row row(scan_.variables().size(), no_value);
  Index reported = 0;
  findings_.drain([&](Index line, std::span<const double> finding) {
    if (++reported % findings_between_stops == 0) scan_.cube().allow_stop();
    for (std::size_t axis = axes.size(); axis-- > 0; line /= pencils_.space[axis])
      row[axis] = axes[axis].values[scan_.region().origin[axis] + line % pencils_.space[axis]];
    report(row, finding);
  });
}

void LineWalk::run(BoxReaders& readers, const Digester& digest, const Follower& follow,
                   const Reporter& report) {
  readers.read<BoxColumns>(
      pencils_.size() * segments_.size(), [&](Index item) { return stretch(item).box; },
      [&](BoxReader& reader, Index item, BoxColumns& columns) {
        digest(reader, stretch(item), columns);
      },
      [&](Index item, const BoxColumns& columns) {
        const LineStretch next = stretch(item);
        if (next.is_first) number_lines(pencils_.box(item / segments_.size()));
        follow(next, columns);
        if ((item + 1) % (pencils_in_slab_ * segments_.size()) == 0) report_slab(report);
      });
}

}  // namespace isopleth
