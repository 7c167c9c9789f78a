// When each replica of a fleet in operation is held, serves and fails. An autoscaler sees only the
// arrivals, and failures come whatever the load, so all of it is known before the simulation.
#pragma once

#include <vector>

#include "models/serving/event/run_log.hpp"

namespace isopleth::serving {

struct RosterChange {
  enum class Kind : std::uint8_t { asked_for, started, given_up, failed, recovered };

  Seconds time = 0;
  Kind kind{};
  PoolIndex pool{};
  Count replica = 0;
};

struct Roster {
  /// The most replicas that each pool ever has.
  FleetSize places{};
  /// In order of time. Before the first, no replica is held.
  std::vector<RosterChange> changes{};
};

/// The scenario must have an operation, and the log the times at which requests are sent.
Roster draw_roster(const Scenario& scenario, const RunLog& run_log, Seconds duration);

}  // namespace isopleth::serving
