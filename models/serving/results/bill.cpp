#include "models/serving/results/bill.hpp"

#include <algorithm>

namespace isopleth::serving {

Bill bill_at(const ClusterPlan& cluster, const Point& point, const FleetSize& size) {
  const Reservation reserved = declarations().in.operation.reservation(point);
  Bill bill{.gpus = real(reserved.gpus), .per_hour = real(reserved.gpus) * reserved.price};
  Count covered = reserved.gpus;
  for (const ClusterPlan::Rent& rent : cluster.rents(point, size)) {
    const double on_demand = real(std::max<Count>(0, rent.gpus - std::exchange(covered, 0)));
    bill.gpus += on_demand;
    bill.on_demand_gpus += on_demand;
    bill.per_hour += rent.per_hour * (on_demand / real(rent.gpus));
  }
  return bill;
}

Bill bill_over(const ClusterPlan& cluster, const Point& point, const FleetUsage& usage) {
  const Seconds duration = usage.duration();
  Bill mean;
  for (const auto& [size, time] : usage.time_at) {
    const Bill bill = bill_at(cluster, point, size);
    mean.gpus += time / duration * bill.gpus;
    mean.on_demand_gpus += time / duration * bill.on_demand_gpus;
    mean.per_hour += time / duration * bill.per_hour;
  }
  return mean;
}

void report_bill(const Bill& bill, Seconds duration, Outcome& outcome) {
  constexpr double hours_in_a_month = 730;
  const Outputs& out = declarations().out;
  outcome[out.cost_per_hour] = bill.per_hour;
  outcome[out.cost_per_day] = bill.per_hour * day / hour;
  outcome[out.cost_per_month] = bill.per_hour * hours_in_a_month;
  outcome[out.gpu_hours] = bill.gpus * duration / hour;
  outcome[out.on_demand_gpu_hours] = bill.on_demand_gpus * duration / hour;
}

}  // namespace isopleth::serving
