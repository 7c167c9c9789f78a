// A fleet in operation: its load follows a curve, its pools may scale, and its replicas may fail.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "models/serving/plan/autoscaler.hpp"
#include "models/serving/workload/load.hpp"
#include "models/serving/workload/load_curve.hpp"

namespace isopleth::serving {

/// The main pool is the one that decodes. The other exists only beside a handover.
enum PoolIndex : std::uint8_t { main_pool, prefill_pool };

template <class T>
using PerPool = std::array<T, 2>;

/// Replicas, as a user counts them.
using FleetSize = PerPool<Count>;

struct PoolOperation {
  std::optional<Autoscaler> autoscaler{};
  /// From asking for a replica until it takes requests. It is billed meanwhile.
  Seconds start_time = 0;
  /// Of a replica that runs, and how long it is then away.
  Seconds mean_time_to_failure = unbounded;
  Seconds downtime = 0;

  [[nodiscard]] double share_down() const { return downtime / (mean_time_to_failure + downtime); }
};

struct Operation {
  /// Null for a load that stays as it is: at its rate, or as its trace was recorded.
  const LoadCurve* curve = nullptr;
  PerPool<PoolOperation> pools{};

  [[nodiscard]] bool scales() const { return pools[main_pool].autoscaler.has_value(); }
  [[nodiscard]] bool has_failures() const {
    return pools[main_pool].mean_time_to_failure < unbounded;
  }

  /// Without a curve, it is flat: for the requests that the user has counted, or else for a day.
  [[nodiscard]] LoadCurve curve_for(const Load& load) const;
};

/// The periods that a run is reported in: quarters of an hour, or shorter ones for a short run.
struct Periods {
  explicit Periods(Seconds run_duration);

  [[nodiscard]] Seconds start(std::size_t period) const {
    return period < count ? static_cast<double>(period) * length : duration;
  }
  /// The last takes in what comes after the end.
  [[nodiscard]] std::size_t at(Seconds time) const;

  Seconds duration, length;
  std::size_t count;
};

}  // namespace isopleth::serving
