#include "analysis/atlas/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "analysis/ordered_pool.hpp"
#include "hdf5_schema/chunk_codec.hpp"

namespace isopleth {
namespace {

/// More would make the page slow to redraw. A cube that must be thinned anyway is thinned further.
constexpr double most_page_cells = 500'000;
constexpr double most_thinned_cells = 100'000;
constexpr Index longest_axis_shown = 1000;

Shape shrunk(Shape shape, const std::vector<CubeAxis>& axes, double cells) {
  for (Index& length : shape) length = std::min(length, longest_axis_shown);
  const auto size = [&] {
    return std::accumulate(shape.begin(), shape.end(), 1.0, [](double product, Index length) {
      return product * static_cast<double>(length);
    });
  };
  // A name that is dropped cannot be guessed from its neighbours, so names go last.
  const auto claim = [&](std::size_t axis) {
    return shape[axis] == 1 ? 0
                            : static_cast<double>(shape[axis]) / (axes[axis].is_number() ? 1 : 4);
  };
  const std::vector<std::size_t> order = last_axis_first(shape.size());
  while (size() > std::max(1.0, cells)) --shape[std::ranges::max(order, {}, claim)];
  return shape;
}

std::vector<Index> spread(Index origin, Index extent, Index count,
                          const std::vector<Index>& through) {
  if (count == 1) return {through.front()};
  std::vector<Index> positions(count);
  for (Index i = 0; i < count; ++i)
    positions[i] = origin + (i * (extent - 1) + (count - 1) / 2) / (count - 1);
  const std::span<Index> movable =
      count > 2 ? std::span(positions).subspan(1, count - 2) : std::span(positions);
  std::set<Index> placed;
  for (const Index wanted : through) {
    if (std::ranges::count(positions, wanted) == 0) {
      Index& nearest = *std::ranges::min_element(movable, {}, [&](Index position) {
        return std::pair(placed.contains(position),
                         std::max(position, wanted) - std::min(position, wanted));
      });
      if (placed.contains(nearest)) break;
      nearest = wanted;
    }
    placed.insert(wanted);
  }
  std::ranges::sort(positions);
  return positions;
}

/// Calls `visit(offset in the box, number in the sample)` for each kept cell of the box. Only
/// `axes` count; along the others the box is one cell.
template <class Visitor>
void for_each_kept(const Sample& sample, const std::vector<std::size_t>& axes, const Box& box,
                   Visitor visit) {
  Box part;
  for (const std::size_t axis : axes) {
    const std::vector<Index>& kept = sample.kept[axis];
    const auto first = std::ranges::lower_bound(kept, box.origin[axis]);
    part.origin.push_back(static_cast<Index>(first - kept.begin()));
    part.extent.push_back(static_cast<Index>(
        std::ranges::lower_bound(kept, box.origin[axis] + box.extent[axis]) - first));
  }
  const Shape box_strides = strides(box.extent);
  const Shape sample_strides = strides(project(sample.shape(), axes));
  Position place(axes.size());
  for (bool more = volume(part.extent) > 0; more; more = advance(place, part.extent)) {
    Index offset = 0;
    Index number = 0;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      offset += (sample.kept[axes[i]][part.origin[i] + place[i]] - box.origin[axes[i]]) *
                box_strides[axes[i]];
      number += (part.origin[i] + place[i]) * sample_strides[i];
    }
    visit(offset, number);
  }
}

std::vector<double> gather(const Scan& scan, const Sample& sample, std::size_t variable) {
  const Cube& cube = scan.cube();
  const std::vector<std::size_t>& axes = cube.layout().variables[variable].axes;
  Grid grid{.space = Shape(cube.tile().size(), 1), .tile = cube.tile()};
  for (const std::size_t axis : axes) grid.space[axis] = cube.layout().axes[axis].values.size();
  std::vector<double> kept(volume(project(sample.shape(), axes)));
  const OrderedPool pool{.threads = std::min<Index>(scan.budget().threads, grid.size())};
  std::vector<std::vector<double>> values(pool.threads);
  const auto gather_tile = [&](std::size_t thread, Index tile) {
    const Box box = grid.box(tile);
    bool is_read = false;
    for_each_kept(sample, axes, box, [&](Index offset, Index number) {
      if (!std::exchange(is_read, true)) cube.read_on_any_thread(variable, box, values[thread]);
      kept[number] = values[thread][offset];
    });
  };
  pool.run(grid.size(), gather_tile, [&](Index /*tile*/) { cube.allow_stop(); });
  return kept;
}

}  // namespace

Shape Sample::shape() const {
  Shape shape(kept.size());
  std::ranges::transform(kept, shape.begin(),
                         [](const std::vector<Index>& positions) { return positions.size(); });
  return shape;
}

Sample thinned(const Box& region, const std::vector<CubeAxis>& axes, double cells,
               const std::vector<Position>& through) {
  const Shape shape = shrunk(region.extent, axes, cells);
  Sample sample;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<Index> wanted(through.size());
    std::ranges::transform(through, wanted.begin(), [&](const Position& one) { return one[axis]; });
    sample.kept.push_back(spread(region.origin[axis], region.extent[axis], shape[axis], wanted));
  }
  return sample;
}

Sample take_sample(const Scan& scan, const std::vector<Position>& through, std::size_t most_bytes) {
  const Cube& cube = scan.cube();
  const Box& region = scan.region();
  const bool may_fit = static_cast<double>(volume(region.extent)) <= most_page_cells;
  ChunkEncoder encoder;
  for (double cells = may_fit ? most_page_cells : most_thinned_cells;;) {
    Sample sample = thinned(region, cube.layout().axes, cells, through);
    const Shape shape = sample.shape();
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < cube.layout().variables.size(); ++i)
      bytes += sample.columns
                   .emplace_back(encoder.encode(gather(scan, sample, i),
                                                cube.layout().variables[i].encoding()))
                   .size();
    if (bytes <= most_bytes || volume(shape) == 1) return sample;
    constexpr double margin = 0.9;
    cells = margin * static_cast<double>(volume(shape)) * static_cast<double>(most_bytes) /
            static_cast<double>(bytes);
  }
}

}  // namespace isopleth
