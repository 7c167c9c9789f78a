// What a fleet in operation does, period by period.
#pragma once

#include <map>
#include <vector>

#include "models/serving/plan/operation.hpp"

namespace isopleth::serving {

/// How long a fleet is held at each size, starting and failed replicas included.
struct FleetUsage {
  std::map<FleetSize, Seconds> time_at{};

  [[nodiscard]] Seconds duration() const;
  [[nodiscard]] FleetSize peak() const;
  [[nodiscard]] double mean_replicas(PoolIndex pool) const {
    return mean_of([&](const FleetSize& size) { return real(size.at(pool)); });
  }

  template <class Function>
  [[nodiscard]] double mean_of(const Function& of_size) const {
    double sum = 0;
    for (const auto& [size, time] : time_at) sum += time * of_size(size);
    return sum / duration();
  }
};

/// A request belongs to the period in which it is first sent.
struct Period {
  double requests = 0;
  /// Those of them that met the targets.
  double attained = 0;
  /// Summed over them: the time before they had a place in a batch.
  Seconds waited = 0;
  Seconds ttft_p99 = no_value, tpot_p99 = no_value;
  FleetUsage usage{};
};

class History {
 public:
  explicit History(Seconds duration) : times_(duration), periods_(times_.count) {}

  [[nodiscard]] const Periods& times() const { return times_; }
  [[nodiscard]] const std::vector<Period>& periods() const { return periods_; }
  Period& period(std::size_t index) { return periods_[index]; }

  /// The fleet had this size for a `share` of that time. Time past the end is not counted.
  void hold(const FleetSize& size, Seconds from, Seconds to, double share = 1);

  [[nodiscard]] FleetUsage usage() const;
  /// Of any run of periods that makes an hour.
  [[nodiscard]] double worst_hour_attainment() const;
  /// Whether in every such hour the mean request waits for a place for under a minute.
  [[nodiscard]] bool keeps_up() const;

  double failures = 0;

 private:
  /// The greatest mean of a field over the requests of an hour, after it is multiplied by `sign`.
  [[nodiscard]] double most_in_an_hour(double Period::* field, double sign) const;

  Periods times_;
  std::vector<Period> periods_;
};

}  // namespace isopleth::serving
