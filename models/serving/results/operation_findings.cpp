#include "models/serving/results/operation_findings.hpp"

#include "models/core/text.hpp"
#include "models/serving/results/bill.hpp"

namespace isopleth::serving {
namespace {

void add_periods(Findings& found, const Point& point, const ClusterPlan& cluster,
                 const History& history) {
  const Periods& times = history.times();
  for (std::size_t i = 0; i < times.count; ++i) {
    const Period& period = history.periods()[i];
    std::vector<Finding> row{
        {"time_h", times.start(i) / hour},
        {"request_rate", period.requests / (times.start(i + 1) - times.start(i))},
        {"replicas", period.usage.mean_replicas(main_pool)}};
    if (cluster.prefill() != nullptr)
      row.push_back({"prefill_replicas", period.usage.mean_replicas(prefill_pool)});
    row.insert(row.end(), {{"gpus", bill_over(cluster, point, period.usage).gpus},
                           {"ttft_p99_ms", period.ttft_p99 / millisecond},
                           {"tpot_p99_ms", period.tpot_p99 / millisecond},
                           {"slo_attainment", period.attained / period.requests}});
    found.periods.push_back(std::move(row));
  }
}

void add_pool(Findings& found, const std::string& prefix, const PoolOperation& pool, Count peak) {
  if (pool.autoscaler || pool.share_down() > 0)
    found.facts.push_back({prefix + "replica_start_s", pool.start_time});
  if (pool.share_down() > 0)
    found.facts.push_back({prefix + "replica_availability", 1 - pool.share_down()});
  if (!pool.autoscaler) return;
  found.facts.push_back({prefix + "peak_replicas", real(peak)});
  found.facts.push_back(
      {prefix + "autoscale_rate_at_peak", pool.autoscaler->capacity.of(peak) / real(peak)});
  if (peak == pool.autoscaler->most)
    found.warnings.push_back(
        fmt::format("The autoscaler reaches its most, {}replicas = {}.", prefix, peak));
}

}  // namespace

void add_operation(Findings& found, const Point& point, const ClusterPlan& cluster,
                   const Scenario& scenario, const Report& report, bool is_simulated) {
  constexpr double failures_to_judge_by = 20;
  const History& history = *report.history;
  add_periods(found, point, cluster, history);
  if (!scenario.operation) return;
  const FleetSize peak = history.usage().peak();
  for (const PoolIndex pool : scenario.pools())
    add_pool(found, pool == prefill_pool ? "prefill_" : "", scenario.operation->pools.at(pool),
             peak.at(pool));
  if (!report.keeps_up)
    found.warnings.emplace_back(
        "The fleet falls behind: for part of the run, requests queue for minutes. Give it more "
        "replicas or, if it scales, more headroom.");
  if (is_simulated && scenario.operation->has_failures() && history.failures < failures_to_judge_by)
    found.warnings.push_back(fmt::format(
        "These {} hours met {}, too few to size spares by. The closed form (--fidelity analytic) "
        "weighs every outage by its odds.",
        readable_number(history.times().duration / hour),
        counted(static_cast<std::uint64_t>(history.failures), "failure")));
}

}  // namespace isopleth::serving
