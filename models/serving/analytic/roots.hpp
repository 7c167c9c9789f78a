// Equations in one unknown, solved so finely that answers are smooth in a profile's constants.
#pragma once

#include <algorithm>
#include <cmath>

namespace isopleth::serving {

struct Probe {
  double at = 0, value = 0;
};

/// Where `function` is zero, between probes of opposite signs: regula falsi, which Anderson and
/// Björck's rule keeps from creeping up on one side.
template <class Function>
double root_between(const Function& function, Probe kept, Probe last) {
  constexpr double precision = 1e-7;
  constexpr int most_steps = 50;
  for (int step = 0; step < most_steps && kept.value != last.value; ++step) {
    const double at = last.at - last.value * (last.at - kept.at) / (last.value - kept.value);
    if (std::abs(at - last.at) <= precision * std::abs(at)) return at;
    const double value = function(at);
    if ((value > 0) != (last.value > 0)) {
      kept = last;
    } else {
      kept.value *= value / last.value < 1 ? 1 - value / last.value : 0.5;
    }
    last = {at, value};
  }
  return last.at;
}

/// The least x from 0 to `most` that `rising` maps to itself, or else `most`.
template <class Function>
double least_fixed_point(const Function& rising, double most) {
  if (most <= 0) return 0;
  const auto excess = [&](double at) { return rising(at) - at; };
  Probe low{0, excess(0)};
  if (low.value <= 0) return 0;
  for (double at = low.value;;) {
    at = std::min(2 * at, most);
    const Probe high{at, excess(at)};
    if (high.value < 0) return root_between(excess, low, high);
    if (!(at < most)) return most;
    low = high;
  }
}

}  // namespace isopleth::serving
