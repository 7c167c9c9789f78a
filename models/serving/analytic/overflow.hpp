// Arrivals at a rate beyond what the places can take. The first requests find places, and the rest
// stand in a line that grows.
#pragma once

#include "models/serving/analytic/loops.hpp"

namespace isopleth::serving {

/// How one replica fills up.
struct Filling {
  /// Its requests, how many arrive in a second, and how many of those prefill lets through.
  double requests = 1, rate = 0, prefill_rate = 0;
  /// That the mean request decodes beside.
  double others = 0;
  /// For the first wave: until a first token if no prompts were ahead, and until a last.
  Seconds first_token = 0, life = 0;
};

/// `duration` is counted from the last arrival.
LoopResult overflow(const ServiceModel& model, const Filling& filling);

}  // namespace isopleth::serving
