// The layouts worth trying, for `recommend` and for each site that chooses its own. Precision
// changes the numerics and is never chosen, and flash attention never loses.
#pragma once

#include <vector>

#include "models/training/cost/layout.hpp"

namespace isopleth::training::layout_space {

inline std::vector<Count> divisors(Count whole, Count greatest) {
  std::vector<Count> result;
  for (Count part = 1; part <= std::min(whole, greatest); ++part) {
    if (whole % part == 0) result.push_back(part);
  }
  return result;
}

inline constexpr Count most_vpp = 12;
/// Each power of two up to it is tried.
inline constexpr Count largest_micro_batch = 64;

inline std::vector<Count> tp(Count gpus) { return divisors(gpus, 64); }
inline std::vector<Count> pp(Count gpus, Count layers) { return divisors(gpus, layers); }
inline std::vector<Count> cp(Count seq_len) { return divisors(seq_len, 32); }
inline std::vector<Count> ep(Count experts) { return divisors(experts, experts); }

/// Chunks of equal length in the longest stage.
inline std::vector<Count> vpp(Count layers, Count stages) {
  return divisors((layers + stages - 1) / stages, stages > 1 ? most_vpp : 1);
}

/// With flash attention, selective recomputation costs time and saves next to nothing.
inline std::vector<Recompute> recompute(bool flash_attention) {
  if (flash_attention) return {Recompute::none, Recompute::full};
  return {Recompute::none, Recompute::full, Recompute::selective};
}

/// DDP is never faster than ZeRO-1, nor smaller; the same holds for GPipe against 1F1B.
inline std::vector<Sharding> sharding() {
  return {Sharding::zero1, Sharding::zero2, Sharding::zero3, Sharding::hsdp};
}

}  // namespace isopleth::training::layout_space
