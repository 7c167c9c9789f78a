// What a fleet costs, at one size or at the many that it has over time.
#pragma once

#include "models/serving/plan/cluster_plan.hpp"
#include "models/serving/results/history.hpp"

namespace isopleth::serving {

/// Reserved GPUs are billed and counted whether they are used or not.
struct Bill {
  double gpus = 0, on_demand_gpus = 0;
  Dollars per_hour = 0;
};

Bill bill_at(const ClusterPlan& cluster, const Point& point, const FleetSize& size);

/// The means over time.
Bill bill_over(const ClusterPlan& cluster, const Point& point, const FleetUsage& usage);

/// Sets the metrics of money and of GPU-hours, for a run of this length.
void report_bill(const Bill& bill, Seconds duration, Outcome& outcome);

}  // namespace isopleth::serving
