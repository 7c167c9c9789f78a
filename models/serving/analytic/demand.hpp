// The requests that a fleet in operation is sent over time, and the sizes that it is likely to
// have.
#pragma once

#include <vector>

#include "models/serving/plan/scenario.hpp"
#include "models/serving/results/history.hpp"

namespace isopleth::serving {

/// For each pool, the replicas that are held in each of the autoscaler's intervals.
using ScalingPath = PerPool<std::vector<Count>>;

class Demand {
 public:
  explicit Demand(std::uint64_t seed) : seed_(seed) {}

  /// The rest is about this scenario, which must have an operation, and stay as it is meanwhile.
  void follow(const Scenario& scenario);

  [[nodiscard]] Seconds duration() const { return curve_.duration(); }
  /// As expected; or as recorded, for a trace.
  [[nodiscard]] double requests_until(Seconds time) const;

  /// All are equally likely. An autoscaler's counts scatter, and it goes by the highest of a
  /// cool-down, so each path has one quantile of that. `capacity` multiplies what it is set to.
  [[nodiscard]] std::vector<ScalingPath> paths(double capacity = 1) const;

  /// With no requests in it yet.
  [[nodiscard]] History history_of(const std::vector<ScalingPath>& paths) const;

 private:
  std::uint64_t seed_;
  const Scenario* scenario_ = nullptr;
  LoadCurve curve_ = LoadCurve::flat(1);
  /// Of a trace, at one a second on average.
  Pattern recorded_;
  std::vector<double> arrivals_;
};

}  // namespace isopleth::serving
