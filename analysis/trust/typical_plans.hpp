// The plans that a sweep's answers will rest on, found without running it.
#pragma once

#include <vector>

#include "models/core/context.hpp"
#include "sweeps/sweep.hpp"

namespace isopleth {

/// The plans of up to `most` feasible cells, drawn at random and searched in closed form. Plans
/// that miss the model's requirement count only if all do. Throws an `InputError` if there is none.
std::vector<PointValues> typical_plans(const Sweep& sweep, std::size_t most,
                                       const Context& context);

}  // namespace isopleth
