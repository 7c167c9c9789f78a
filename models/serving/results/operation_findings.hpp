// What `eval` says of a fleet in operation.
#pragma once

#include "models/serving/plan/cluster_plan.hpp"
#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// The periods, what the autoscaler is set to, and warnings. The report must have a history.
void add_operation(Findings& found, const Point& point, const ClusterPlan& cluster,
                   const Scenario& scenario, const Report& report, bool is_simulated);

}  // namespace isopleth::serving
