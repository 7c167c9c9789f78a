#include "models/serving/results/pool_capacity.hpp"

#include <algorithm>
#include <cmath>

#include "models/serving/results/capacity.hpp"

namespace isopleth::serving {
namespace {

/// Requests that miss the targets even on an idle fleet cannot be helped by more replicas. Where
/// there are too many of those, the share is asked of the rest.
double share_to_ask(Predictor& predictor, const Scenario& steady) {
  const double asked = steady.targets.share;
  const double idle = when_idle(predictor, steady).attainment;
  const double share = idle > asked ? asked : asked * idle;
  // Two pools share the misses that are allowed.
  return steady.handover ? (share + idle) / 2 : share;
}

/// The other pool, if there is one, gets so many replicas that it holds nobody up.
double rate_for_each(Predictor& predictor, const Scenario& steady, PoolIndex pool, Count replicas,
                     Predictor* guide) {
  constexpr double ample = 3;
  FleetSize size{replicas, replicas};
  if (steady.handover) {
    const Saturation each = predictor.saturation(steady.resized({1, 1}));
    const PerPool<double> rates{each.decode, each.prefill};
    if (rates.at(pool) == unbounded) return unbounded;
    const PoolIndex other = pool == main_pool ? prefill_pool : main_pool;
    size.at(other) = static_cast<Count>(
        std::clamp(std::ceil(ample * real(replicas) * rates.at(pool) / rates.at(other)),
                   real(replicas), real(steady.pool(other).most_replicas())));
  }
  const Scenario sized = steady.resized(size);
  const double rate = max_request_rate(predictor, sized, guide);
  return (rate > 0 ? rate : predictor.saturation(sized).rate()) / real(replicas);
}

}  // namespace

Scenario in_steady_state(Scenario scenario) {
  constexpr Count most_rows = 50'000;
  scenario.operation.reset();
  Load& load = scenario.load;
  load.is_counted = false;
  load.is_steady = true;
  if (load.pattern.trace != nullptr) {
    load.pattern = load.pattern.sampled(most_rows);
    load.pattern.ignores_arrivals = true;
    load.pattern.requests = load.pattern.trace_rows;
  }
  load = load.at_rate(load.rate);
  return scenario;
}

void find_capacities(Predictor& predictor, Scenario& scenario, Predictor* guide) {
  /// More ranks than this behind one router gain little more from each other.
  constexpr Count many_ranks = 16;
  if (!scenario.operation || !scenario.operation->scales()) return;
  for (const PoolIndex pool : scenario.pools()) {
    std::optional<Autoscaler>& autoscaler = scenario.operation->pools.at(pool).autoscaler;
    if (!autoscaler || autoscaler->capacity.alone > 0) continue;
    Scenario steady = in_steady_state(scenario).resized({1, 1});
    steady.targets.share = share_to_ask(predictor, steady);
    const Count many = std::max<Count>(1, many_ranks / steady.pool(pool).all_ranks());
    const double alone = rate_for_each(predictor, steady, pool, 1, guide);
    autoscaler->capacity = {
        .alone = alone,
        .pooled = many > 1 ? rate_for_each(predictor, steady, pool, many, guide) : alone,
        .many = many};
  }
}

}  // namespace isopleth::serving
