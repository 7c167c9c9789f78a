// What the groups of parameters share.
//
// A reader that runs for every cell is `always_inline`, so that its caller pays only for the fields
// that it uses.
#pragma once

#include "models/core/parameter_group.hpp"

namespace isopleth::training {

/// Each stage reads its own parameters and the results of those before it.
enum Stage { setup_stage, layer_stage, network_stage, island_stage, step_stage, run_stage };

/// Far above real use, and low enough that products of a few such counts fit 64 bits.
inline constexpr double most_ways = 1 << 15;
inline constexpr double most_gpus = 1 << 24;
inline constexpr double most_tokens_in_a_row = 1 << 30;

}  // namespace isopleth::training
