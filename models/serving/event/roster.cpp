#include "models/serving/event/roster.hpp"

#include <algorithm>
#include <cmath>

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/seed_seq.hpp>
#include <boost/random/uniform_01.hpp>

#include "models/core/error.hpp"

namespace isopleth::serving {
namespace {

/// What the autoscaler has counted at the start of each interval. The first has none before it, and
/// the fleet starts at the size that it needs.
std::vector<double> counted_rates(const RunLog& run_log, Seconds duration) {
  std::vector<double> rates(static_cast<std::size_t>(std::ceil(duration / scaling_interval)) + 1);
  const auto rounds = static_cast<std::size_t>(run_log.workload.rounds);
  for (std::size_t id = 0; id < run_log.requests.size(); id += rounds) {
    const auto next = 1 + static_cast<std::size_t>(run_log.requests[id].sent / scaling_interval);
    if (next < rates.size()) rates[next] += 1 / std::min(scaling_interval, duration);
  }
  rates.front() = rates[1];
  rates.pop_back();
  return rates;
}

/// The replica that was added last is the first to be given up.
void add_scaling(Roster& roster, PoolIndex pool, const std::vector<Count>& held,
                 Seconds start_time) {
  for (Count replica = 0; replica < held.front(); ++replica) {
    for (const auto kind : {RosterChange::Kind::asked_for, RosterChange::Kind::started})
      roster.changes.push_back({0, kind, pool, replica});
  }
  for (std::size_t i = 1; i < held.size(); ++i) {
    const Seconds now = scaling_interval * static_cast<double>(i);
    for (Count replica = held[i]; replica < held[i - 1]; ++replica)
      roster.changes.push_back({now, RosterChange::Kind::given_up, pool, replica});
    const auto last =
        std::min(held.size() - 1, static_cast<std::size_t>((now + start_time) / scaling_interval));
    for (Count replica = held[i - 1]; replica < held[i]; ++replica) {
      roster.changes.push_back({now, RosterChange::Kind::asked_for, pool, replica});
      if (std::ranges::min(std::span(held).subspan(i, last + 1 - i)) > replica)
        roster.changes.push_back({now + start_time, RosterChange::Kind::started, pool, replica});
    }
  }
}

/// Each replica has its own stream, so that a larger fleet meets the same failures and more. The
/// run starts at a random moment, at which a replica may be down already.
void add_failures(Roster& roster, PoolIndex pool, const PoolOperation& operation,
                  std::uint64_t seed, Seconds duration) {
  constexpr double most_failures = 1e6;
  if (operation.mean_time_to_failure == unbounded) return;
  if (real(roster.places.at(pool)) * duration >
      most_failures * (operation.mean_time_to_failure + operation.downtime))
    throw InputError("over {:g} failures are too many to simulate; raise gpu_mtbf", most_failures);
  boost::random::exponential_distribution<double> life(1 / operation.mean_time_to_failure);
  for (Count replica = 0; replica < roster.places.at(pool); ++replica) {
    boost::random::seed_seq seeds{seed, std::uint64_t{pool}, static_cast<std::uint64_t>(replica)};
    boost::random::mt19937_64 random(seeds);
    const double phase = boost::random::uniform_01<double>()(random) / operation.share_down();
    Seconds failure = phase < 1 ? -phase * operation.downtime : life(random);
    while (failure < duration) {
      roster.changes.push_back({failure, RosterChange::Kind::failed, pool, replica});
      roster.changes.push_back(
          {failure + operation.downtime, RosterChange::Kind::recovered, pool, replica});
      failure += operation.downtime + life(random);
    }
  }
}

}  // namespace

Roster draw_roster(const Scenario& scenario, const RunLog& run_log, Seconds duration) {
  const std::vector<double> rates = counted_rates(run_log, duration);
  Roster roster;
  for (const PoolIndex pool : scenario.pools()) {
    const PoolOperation operation = scenario.operation.value_or(Operation{}).pools.at(pool);
    const std::vector<Count> held = operation.autoscaler
                                        ? operation.autoscaler->replicas_held(rates)
                                        : std::vector{scenario.size().at(pool)};
    roster.places.at(pool) = std::ranges::max(held);
    add_scaling(roster, pool, held, operation.start_time);
    add_failures(roster, pool, operation, run_log.seed, duration);
  }
  std::ranges::stable_sort(roster.changes, {}, &RosterChange::time);
  return roster;
}

}  // namespace isopleth::serving
