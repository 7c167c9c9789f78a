// What a GPU draws: a floor, plus shares for its memory traffic and its arithmetic, up to the
// board's limit.
#pragma once

#include <algorithm>

#include "models/machine/gpu.hpp"
#include "models/serving/constants.hpp"

namespace isopleth::serving {

using Watts = double;
using Joules = double;

/// How long kernels keep the memory and the arithmetic units busy. The two overlap.
struct Usage {
  Seconds memory = 0, arithmetic = 0;

  friend Usage operator+(const Usage& a, const Usage& b) {
    return {a.memory + b.memory, a.arithmetic + b.arithmetic};
  }
  friend Usage operator*(double times, const Usage& usage) {
    return {times * usage.memory, times * usage.arithmetic};
  }
};

/// No value for a GPU whose file does not give it.
inline Watts power_limit(const Gpu& gpu) { return gpu.power_w > 0 ? gpu.power_w : no_value; }

inline Watts idle_power(const Gpu& gpu, const Constants& constants) {
  return constants.idle_power * power_limit(gpu);
}

/// Beyond idle, for an iteration that takes `time`.
inline Joules working_energy(const Gpu& gpu, const Constants& constants, const Usage& usage,
                             Seconds time) {
  const Seconds at_the_limit = constants.busy_power * time + constants.memory_power * usage.memory +
                               constants.compute_power * usage.arithmetic;
  return power_limit(gpu) * std::min(at_the_limit, (1 - constants.idle_power) * time);
}

}  // namespace isopleth::serving
