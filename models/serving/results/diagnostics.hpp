// What an evaluation of `serving` found, beyond its metrics.
#pragma once

#include "models/serving/plan/cluster_plan.hpp"
#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

Findings diagnose(const Scenario& scenario, const Report& report, const Saturation& saturation,
                  const EvaluatorOptions& options, const Outcome& outcome);

/// A row for each pool, where there are several.
void add_pools(Findings& found, const ClusterPlan& cluster, const FleetSize& size);

/// Those that the mean decode step or the longest prompt takes beyond their tables.
std::vector<std::string> extrapolated_kernels(const Scenario& scenario, const Report& report);

}  // namespace isopleth::serving
