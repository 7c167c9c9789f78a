// What a prediction of `serving` is like, for comparing it with the runs behind a profile.
#pragma once

#include "models/core/evidence.hpp"
#include "models/serving/plan/cluster_plan.hpp"
#include "models/serving/results/report.hpp"

namespace isopleth::serving {

FeatureSpec declared_features();

/// Those of the pool that decodes. `outcome` has the parts of the mean TPOT.
Features features_of(const ClusterPlan& cluster, const Scenario& scenario, const Report& report,
                     const Outcome& outcome);

}  // namespace isopleth::serving
