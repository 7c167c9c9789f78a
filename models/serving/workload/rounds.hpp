// What a request generates, and the rounds that follow from it.
#pragma once

#include "models/serving/workload/workload.hpp"

namespace isopleth::serving {

/// How far the tail of generated lengths reaches, in standard deviations of their logarithm.
inline constexpr double longest_tail = 4;

struct Generated {
  std::int32_t all;
  std::int32_t hidden;
};

/// For a round that would show `visible` tokens, which are `share` of the pattern's figure, and
/// that is `deviations` out in the tail.
Generated generate(const Pattern& pattern, Count visible, double share, double deviations);

/// Replaces each request by its rounds, with their reasoning, their tails and their pauses.
std::vector<Workload::Turn> unfold_rounds(TraceRows& workload, const Pattern& pattern,
                                          std::uint64_t seed);

}  // namespace isopleth::serving
