// What an atlas must know of a cube of serving fleets.
#pragma once

#include "analysis/goal.hpp"
#include "models/core/catalog.hpp"

namespace isopleth {

/// Whether its plans may have a load curve, an autoscaler or failures.
bool changes_over_time(const CubeLayout& layout, const ModelSpec& spec);

/// The cost a month; or, for fleets that change over time, a day. There is none unless all rival
/// plans serve the same load, since the least bill would be that of serving the fewest.
std::optional<Goal> bill_of(const Scan& scan, const Catalog& catalog);

}  // namespace isopleth
