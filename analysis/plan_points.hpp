// The plans in a cube as points of its model again, so that they can be evaluated once more.
#pragma once

#include "analysis/scan.hpp"
#include "sweeps/frame.hpp"

namespace isopleth {

/// The place of a row's cell among the sweep's axes, and of its winner among those searched.
Position cell_of(const CubeLayout& layout, const Row& row);
Position winner_of(const Sweep& sweep, const CubeLayout& layout, const Row& row);

/// `place` has a position on each of the sweep's dimensions. `frame` is left there.
const PointValues& point_at(const Sweep& sweep, const Position& place, Frame& frame);
const PointValues& point_of(const Sweep& sweep, const CubeLayout& layout, const Row& row,
                            Frame& frame);

}  // namespace isopleth
