#include "models/serving/plan/operation.hpp"

#include <algorithm>
#include <cmath>

namespace isopleth::serving {
namespace {

Seconds period_length(Seconds duration) {
  constexpr double fewest_periods = 24;
  for (const Seconds length : {hour / 4, hour / 12, hour / 60}) {
    if (duration >= fewest_periods * length) return length;
  }
  return duration / fewest_periods;
}

}  // namespace

LoadCurve Operation::curve_for(const Load& load) const {
  if (curve != nullptr) return *curve;
  const Seconds counted = real(load.pattern.requests) / load.rate;
  const Seconds simulated = real(most_default_requests / load.pattern.rounds) / load.rate;
  return LoadCurve::flat(
      std::min(longest_curve, load.is_counted ? counted : std::min(day, simulated)));
}

Periods::Periods(Seconds run_duration)
    : duration(run_duration),
      length(period_length(duration)),
      count(static_cast<std::size_t>(std::lround(duration / length))) {}

std::size_t Periods::at(Seconds time) const {
  return static_cast<std::size_t>(std::min(time / length, static_cast<double>(count - 1)));
}

}  // namespace isopleth::serving
