// The rates that an autoscaler is set to. They are found as an operator finds them: by putting a
// steady load on a fleet of known size, in the fidelity that then runs the day.
#pragma once

#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// The scenario's requests, arriving at random for ever, on a fleet that neither scales nor fails.
Scenario in_steady_state(Scenario scenario);

/// Gives each autoscaler of the scenario its capacity, unless it has one. `guide` is as for
/// `max_request_rate`.
void find_capacities(Predictor& predictor, Scenario& scenario, Predictor* guide);

}  // namespace isopleth::serving
