#include "models/serving/analytic/demand.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/normal.hpp"

namespace isopleth::serving {

void Demand::follow(const Scenario& scenario) {
  scenario_ = &scenario;
  curve_ = scenario.operation.value_or(Operation{}).curve_for(scenario.load);
  const Pattern& pattern = scenario.load.pattern;
  if (!pattern.is_replay() || pattern == recorded_) return;
  recorded_ = pattern;
  arrivals_.clear();
  for (const Request& request : make_workload(pattern, seed_).requests) {
    if (arrivals_.empty() || pattern.rounds == 1 || request.arrival > arrivals_.back())
      arrivals_.push_back(request.arrival);
  }
}

double Demand::requests_until(Seconds time) const {
  const Load& load = scenario_->load;
  const double expected = load.rate * curve_.area_until(time);
  if (!load.pattern.is_replay()) return expected;
  const double period = real(load.pattern.requests);
  const double whole = period * std::floor(expected / period);
  const auto sent = std::ranges::lower_bound(arrivals_, expected - whole) - arrivals_.begin();
  return whole + period * real(sent) / real(std::ssize(arrivals_));
}

std::vector<ScalingPath> Demand::paths(double capacity) const {
  constexpr int quantiles = 8;
  const auto intervals = static_cast<std::size_t>(std::ceil(duration() / scaling_interval));
  // The first interval has none before it, and the fleet starts at the size that it needs.
  std::vector<double> counts;
  for (std::size_t i = 0; i < intervals; ++i) {
    const Seconds end = scaling_interval * static_cast<double>(std::max<std::size_t>(1, i));
    counts.push_back((requests_until(end) - requests_until(end - scaling_interval)) *
                     std::max(1.0, scaling_interval / duration()));
  }

  const Operation operation = scenario_->operation.value_or(Operation{});
  const Pattern& pattern = scenario_->load.pattern;
  const double dispersion = pattern.is_replay() || !operation.scales() ? 0 : pattern.gap_variance;
  std::vector<ScalingPath> all(dispersion > 0 ? quantiles : 1);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double share = (static_cast<double>(i) + 0.5) / real(std::ssize(all));
    for (const PoolIndex pool : {main_pool, prefill_pool}) {
      const std::optional<Autoscaler>& autoscaler = operation.pools.at(pool).autoscaler;
      if (!autoscaler) {
        all[i].at(pool).assign(intervals, scenario_->size().at(pool));
        continue;
      }
      const auto draws = static_cast<double>(std::min(intervals, autoscaler->counts_remembered()));
      const double deviations = upper_quantile(1 - std::pow(share, 1 / draws));
      std::vector<double> rates(intervals);
      std::ranges::transform(counts, rates.begin(), [&](double count) {
        return (count + deviations * std::sqrt(dispersion * count)) / scaling_interval / capacity;
      });
      all[i].at(pool) = autoscaler->replicas_held(rates);
    }
  }
  return all;
}

History Demand::history_of(const std::vector<ScalingPath>& paths) const {
  History history(duration());
  for (const auto& [decoding, prefilling] : paths) {
    for (std::size_t first = 0, last = 0; first < decoding.size(); first = last) {
      while (last < decoding.size() && decoding[last] == decoding[first] &&
             prefilling[last] == prefilling[first])
        ++last;
      history.hold({decoding[first], prefilling[first]},
                   scaling_interval * static_cast<double>(first),
                   scaling_interval * static_cast<double>(last), 1 / real(std::ssize(paths)));
    }
  }
  return history;
}

}  // namespace isopleth::serving
