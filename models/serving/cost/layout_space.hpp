// The layouts and limits worth trying, for `recommend` and for the generator of `rag`.
#pragma once

#include <vector>

#include "models/serving/cost/layout.hpp"

namespace isopleth::serving::layout_space {

inline std::vector<Count> powers_of_two(Count greatest) {
  std::vector<Count> powers;
  for (Count power = 1; power <= greatest; power *= 2) powers.push_back(power);
  return powers;
}

/// Past eight GPUs, each has too little of a product to gain by.
inline std::vector<Count> tp(Count gpus) { return powers_of_two(std::min<Count>(8, gpus)); }
inline std::vector<Count> pp(Count gpus) { return powers_of_two(std::min<Count>(4, gpus)); }

/// Ranks without experts to share are only replicas.
inline std::vector<Count> attention_dp(Count gpus, bool has_experts) {
  return powers_of_two(has_experts ? std::min<Count>(64, gpus) : 1);
}

/// Every GPU has a slice of every expert, or whole experts of its own.
inline std::vector<Count> ep(Count stage_gpus, bool has_experts) {
  return has_experts && stage_gpus > 1 ? std::vector<Count>{1, stage_gpus} : std::vector<Count>{1};
}

/// A tie goes to the first of each.
inline std::vector<Count> max_batch_tokens() { return {8192, 4096, 2048, 1024, 512, 16384}; }
inline std::vector<Count> max_batch_seqs() { return {1024, 256, 128, 64, 32}; }
inline std::vector<Count> speculative_tokens() { return {0, 1, 2, 3}; }

}  // namespace isopleth::serving::layout_space
