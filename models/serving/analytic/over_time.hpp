// The closed form of a fleet in operation. A request lives for seconds and a load changes over
// hours, so each meets the steady state of the rate and the replicas of its moment. What arrives
// beyond the fleet's saturation builds a backlog, as a fluid would.
#pragma once

#include "models/serving/analytic/demand.hpp"
#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// `steady` answers for the steady states.
Report serve_over_time(Predictor& steady, Demand& demand, const Scenario& scenario);

}  // namespace isopleth::serving
