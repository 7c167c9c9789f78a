// What a run draws from the grid, at full load. There is no value if a GPU's power is not known.
#pragma once

#include "models/training/plan/fleet.hpp"

namespace isopleth::training {

void report_power(const Declarations& declared, const Point& point, const Fleet& fleet,
                  Seconds wall_clock, Outcome& outcome);

/// Of all islands, at full load.
double total_power_w(const Declarations& declared, const Point& point, const Fleet& fleet);

}  // namespace isopleth::training
