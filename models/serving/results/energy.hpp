// What a scenario's GPUs draw, idle time included.
#pragma once

#include "models/serving/plan/scenario.hpp"
#include "models/serving/results/report.hpp"

namespace isopleth::serving {

/// Beyond idle. Where no simulation has summed the iterations' energy, it follows from the mean
/// decode step, the mean prompt, and how often each runs.
Watts working_power(const Scenario& scenario, const Report& report);

/// Of all the GPUs that replicas use.
Watts total_power(const Scenario& scenario, const Report& report);

}  // namespace isopleth::serving
