#include "analysis/plan_points.hpp"

#include "models/core/text.hpp"

namespace isopleth {

Position cell_of(const CubeLayout& layout, const Row& row) {
  Position cell(layout.axes.size());
  for (std::size_t i = 0; i < cell.size(); ++i)
    cell[i] = index_of(layout.axes[i].values, row[i]).value_or(0);
  return cell;
}

Position winner_of(const Sweep& sweep, const CubeLayout& layout, const Row& row) {
  Position plan;
  for (const Axis& axis : sweep.searched()) {
    const std::size_t stored = index_named(layout.variables, "best_" + axis.name).value_or(0);
    // Names are stored as codes from 1.
    const double won =
        row[sweep.rank + stored] - (layout.variables[stored].kind == Kind::choice ? 1 : 0);
    Index& position = plan.emplace_back(0);
    while (position + 1 < axis.size() && axis.value(position) != won) ++position;
  }
  return plan;
}

const PointValues& point_at(const Sweep& sweep, const Position& place, Frame& frame) {
  for (std::size_t i = 0; i < place.size(); ++i) frame.set(sweep.dimensions[i], place[i]);
  frame.derive_all();
  return frame.point_values();
}

const PointValues& point_of(const Sweep& sweep, const CubeLayout& layout, const Row& row,
                            Frame& frame) {
  Position place = cell_of(layout, row);
  std::ranges::copy(winner_of(sweep, layout, row), std::back_inserter(place));
  return point_at(sweep, place, frame);
}

}  // namespace isopleth
