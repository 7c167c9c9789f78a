// A sample without replacement, which is the same on every machine.
#pragma once

#include "models/core/box.hpp"

namespace isopleth {

/// `count` different numbers below `bound`, or all if there are fewer, in the order drawn. More
/// with the same seed begin with fewer.
std::vector<Index> draw_distinct(Index bound, Index count, std::uint64_t seed);

}  // namespace isopleth
