#include "models/serving/analytic/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/normal.hpp"
#include "models/serving/analytic/roots.hpp"

namespace isopleth::serving {

LogNormal::LogNormal(Seconds mean, Seconds deviation, Seconds least)
    : least_(least),
      mean_(mean - least),
      sigma_(mean_ > 0 ? std::sqrt(std::log1p(deviation * deviation / (mean_ * mean_))) : 0) {}

double LogNormal::share_within(Seconds limit) const {
  if (sigma_ == 0 || limit <= least_) return least_ + mean_ <= limit ? 1 : 0;
  return normal_below(std::log((limit - least_) / mean_) / sigma_ + sigma_ / 2);
}

Latency LogNormal::latency() const {
  static const double z90 = upper_quantile(0.1);
  static const double z99 = upper_quantile(0.01);
  const auto at = [&](double z) { return least_ + mean_ * std::exp(sigma_ * (z - sigma_ / 2)); };
  return {least_ + mean_, at(0), at(z90), at(z99)};
}

void Mixture::add_all(double share, const Mixture& other, Seconds later) {
  for (const Kind& kind : other.kinds_)
    add({share * kind.share, kind.least + later, kind.wait, kind.is_tailed});
}

Seconds Mixture::mean() const {
  Seconds sum = 0;
  for (const Kind& kind : kinds_) sum += kind.share * kind.mean();
  return sum;
}

Seconds Mixture::deviation() const {
  const Seconds middle = mean();
  double variance = 0;
  for (const Kind& kind : kinds_) {
    const Seconds offset = kind.mean() - middle;
    variance += kind.share * (offset * offset + kind.wait * kind.wait / (kind.is_tailed ? 1 : 12));
  }
  return std::sqrt(variance);
}

double Mixture::share_within(Seconds limit) const {
  /// The shares add up to 1 only this nearly.
  constexpr double rounding = 1e-12;
  double beyond = 0;
  for (const Kind& kind : kinds_) {
    if (limit < kind.least) {
      beyond += kind.share;
    } else if (kind.wait > 0) {
      const double waits = (limit - kind.least) / kind.wait;
      beyond += kind.share * (kind.is_tailed ? std::exp(-waits) : std::max(0.0, 1 - waits));
    }
  }
  return beyond > 1 - rounding ? 0 : 1 - beyond;
}

/// The distribution is smooth between the sorted `ends` of its kinds, so the search first narrows
/// to two of those. The last is beyond every percentile that is sought.
Seconds Mixture::percentile(double share, std::span<const Seconds> ends) const {
  constexpr double just_below = 1 - 1e-9;
  const auto excess = [&](Seconds limit) { return share_within(limit) - share; };
  Probe low{0, -share};
  const Seconds high = *std::partition_point(ends.begin(), ends.end() - 1, [&](Seconds end) {
    const double value = excess(end);
    if (value < 0) low = {end, value};
    return value < 0;
  });
  const Probe below{high * just_below, excess(high * just_below)};
  return below.value <= 0 || below.at <= low.at ? high : root_between(excess, low, below);
}

Latency Mixture::latency() const {
  /// By Cantelli's inequality, under 1% lie this far above the mean.
  constexpr double deviations = 10;
  const Seconds middle = mean();
  const Seconds beyond = middle + deviations * deviation();
  std::vector<Seconds> ends;
  ends.reserve(2 * kinds_.size() + 1);
  for (const Kind& kind : kinds_) {
    ends.push_back(std::min(beyond, kind.least));
    ends.push_back(std::min(beyond, kind.least + kind.wait));
  }
  std::ranges::sort(ends);
  ends.push_back(beyond);
  // Each is found only so precisely, which must not put them out of order.
  const Seconds p50 = percentile(0.5, ends);
  const Seconds p90 = std::max(p50, percentile(0.9, ends));
  return {middle, p50, p90, std::max(p90, percentile(0.99, ends))};
}

}  // namespace isopleth::serving
