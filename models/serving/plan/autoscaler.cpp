#include "models/serving/plan/autoscaler.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>

namespace isopleth::serving {

double PoolCapacity::of(Count replicas) const {
  if (replicas >= many || alone == pooled) return real(replicas) * pooled;
  const auto scatter = [](Count count) { return 1 / std::sqrt(real(count)); };
  return real(replicas) *
         std::lerp(pooled, alone, (scatter(replicas) - scatter(many)) / (1 - scatter(many)));
}

double PoolCapacity::replicas_for(double rate) const {
  if (rate > of(many)) return std::ceil(rate / pooled);
  return real(*std::ranges::partition_point(std::views::iota(Count{1}, many + 1),
                                            [&](Count replicas) { return of(replicas) < rate; }));
}

std::size_t Autoscaler::counts_remembered() const {
  return static_cast<std::size_t>(std::max(1.0, std::ceil(cooldown / scaling_interval)));
}

std::vector<Count> Autoscaler::replicas_held(std::span<const double> rates) const {
  std::vector<Count> held;
  // The counts of the cool-down that no later one has reached, so the first is its highest.
  std::deque<std::size_t> peaks;
  for (std::size_t now = 0; now < rates.size(); ++now) {
    while (!peaks.empty() && rates[peaks.back()] <= rates[now]) peaks.pop_back();
    peaks.push_back(now);
    if (peaks.front() + counts_remembered() <= now) peaks.pop_front();
    const double needed = capacity.replicas_for(rates[peaks.front()] * (1 + headroom));
    held.push_back(static_cast<Count>(std::clamp(needed, real(least), real(most))));
  }
  return held;
}

}  // namespace isopleth::serving
