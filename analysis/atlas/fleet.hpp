// Recognises a cube of fleets that serve a load over time, by the metrics that it has numbers for.
#pragma once

#include "analysis/goal.hpp"

namespace isopleth {

bool holds_fleets(Scan& scan);

/// The cost a month, or else a day, if all plans serve the same load, so that the least is the
/// best.
std::optional<Goal> bill_of(Scan& scan);

}  // namespace isopleth
