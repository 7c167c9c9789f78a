// How much load a fleet can take, and how much fleet a load needs, by either fidelity. A load holds
// if enough of its requests meet the targets, and the fleet keeps up with it.
#pragma once

#include <string>

#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

bool meets_targets(const Report& report, const Targets& targets);

/// Clients always are. For a fleet in operation, its report has the last word.
bool is_sustainable(Predictor& predictor, const Scenario& scenario);

/// In steps of 0.5%, from below; zero if no rate holds. A trace keeps its own arrivals, scaled.
/// The search starts from the answer of a quicker `guide`, if there is one that can tell.
double max_request_rate(Predictor& predictor, const Scenario& scenario, Predictor* guide = nullptr);

/// Of the pool that decodes, with any other in proportion; NaN if no number is enough.
double min_replicas(Predictor& predictor, const Scenario& scenario);

/// Where requests so seldom meet that none waits for another.
Report when_idle(Predictor& predictor, Scenario scenario);

/// In a sentence, where `min_replicas` has no value.
std::string why_no_fleet_suffices(Predictor& predictor, const Scenario& scenario);

}  // namespace isopleth::serving
