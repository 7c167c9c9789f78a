#include "models/serving/results/history.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace isopleth::serving {

Seconds FleetUsage::duration() const {
  Seconds sum = 0;
  for (const auto& [size, time] : time_at) sum += time;
  return sum;
}

FleetSize FleetUsage::peak() const {
  FleetSize most{};
  for (const auto& [size, time] : time_at)
    std::ranges::transform(most, size, most.begin(), std::ranges::max);
  return most;
}

void History::hold(const FleetSize& size, Seconds from, Seconds to, double share) {
  for (std::size_t i = times_.at(from); i <= times_.at(to); ++i) {
    const Seconds time = std::min(to, times_.start(i + 1)) - std::max(from, times_.start(i));
    if (time > 0) periods_[i].usage.time_at[size] += share * time;
  }
}

FleetUsage History::usage() const {
  FleetUsage all;
  for (const Period& period : periods_) {
    for (const auto& [size, time] : period.usage.time_at) all.time_at[size] += time;
  }
  return all;
}

double History::most_in_an_hour(double Period::* field, double sign) const {
  const auto in_an_hour = static_cast<std::size_t>(
      std::min(std::round(hour / times_.length), real(std::ssize(periods_))));
  double most = -unbounded;
  for (std::size_t first = 0; first + in_an_hour <= periods_.size(); ++first) {
    double sum = 0;
    double requests = 0;
    for (const Period& period : std::span(periods_).subspan(first, in_an_hour)) {
      sum += period.*field;
      requests += period.requests;
    }
    if (requests > 0) most = std::max(most, sign * sum / requests);
  }
  return sign * most;
}

double History::worst_hour_attainment() const {
  return std::min(1.0, most_in_an_hour(&Period::attained, -1));
}

/// A run of under an hour has a shorter bound, in proportion.
bool History::keeps_up() const {
  return most_in_an_hour(&Period::waited, 1) < std::min(hour, times_.duration) / 60;
}

}  // namespace isopleth::serving
