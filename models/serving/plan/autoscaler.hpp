// An autoscaler's rule. Once a minute it counts the requests of the minute before, and asks for the
// replicas that would serve that rate with some headroom. It adds them at once, and gives one up
// only when a whole cool-down has not needed it, as Kubernetes' autoscaler does.
#pragma once

#include <span>
#include <vector>

#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth::serving {

inline constexpr Seconds scaling_interval = 60;

/// The rate at which a pool meets the targets, by its size. A router evens out the bursts of many
/// replicas, so the margin that each needs falls with the square root of their number.
struct PoolCapacity {
  /// For each replica: on its own, and as one of `many` or more.
  double alone = 0, pooled = 0;
  Count many = 1;

  [[nodiscard]] double of(Count replicas) const;
  [[nodiscard]] double replicas_for(double rate) const;
};

/// For one pool.
struct Autoscaler {
  Count least = 1, most = 1;
  /// Capacity beyond the rate that was counted, as a share of that rate.
  double headroom = 0;
  Seconds cooldown = 0;
  PoolCapacity capacity{};

  /// How many counts a cool-down looks back over, the latest included.
  [[nodiscard]] std::size_t counts_remembered() const;

  /// The replicas that it holds in each interval, from the rate that it has counted at each start.
  [[nodiscard]] std::vector<Count> replicas_held(std::span<const double> rates) const;
};

}  // namespace isopleth::serving
