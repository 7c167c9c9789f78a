// What one iteration asks of one GPU, in bytes, FLOPs and messages. Floors divide this by the
// datasheet's rates, and the iteration cost by those that a profile attains.
#pragma once

#include <array>

#include "models/serving/cost/deployment.hpp"

namespace isopleth::serving {

struct Kernel {
  Bytes bytes = 0;
  Flops flops = 0;
};

/// Weights are read once, however many tokens pass through them.
inline Kernel products(const Weights& weights, double tokens) {
  return {weights.bytes, 2 * weights.parameters * tokens};
}

/// How unevenly tokens choose experts.
struct Routing {
  /// The relative standard deviation of the experts' popularity.
  double skew = 0;
  /// How many standard deviations the busiest expert-parallel group is above the mean.
  double busiest = 0;
  /// The share of `skew` that is left in the groups' loads, once copies have evened them out.
  double unbalanced = 1;
  /// Rows that each expert works on beside its tokens.
  double padding = 0;
};

struct ExpertWork {
  Kernel products{};
  /// Tokens, each counted for every expert that it goes to, and the padding.
  double routed_tokens = 0;
};

/// The routed experts of the busiest GPU, when the whole replica has `tokens`.
ExpertWork expert_work(const Deployment& deployment, double tokens, const Routing& routing);

inline Kernel expert_products(const Deployment& deployment, double tokens, const Routing& routing) {
  return expert_work(deployment, tokens, routing).products;
}

/// A decoding sequence's attention to one earlier token, and its update of a recurrent state.
inline Kernel key_read(const KeyCost& key) { return {key.bytes, key.decode_flops}; }
inline Kernel state_update(const Footprint& path) { return {2 * path.state, path.state_flops}; }

/// The collectives of one kind on a token's path.
struct Exchange {
  double count = 0;
  /// For each: messages that follow one another, and their latencies summed.
  double messages = 0;
  Seconds latency = 0;
  /// For each, and for each token of a rank: what a GPU sends, and how long its links take.
  Bytes bytes = 0;
  Seconds transfer = 0;
  /// Whether every message goes straight to its GPU, so that latency and transfer just add up.
  bool is_direct = false;
  /// Across nodes, `transfer` is for tokens that cross once to each node and fan out there. This
  /// is what they take if each goes straight to every GPU instead. Zero within a node.
  Seconds unforwarded = 0;
};

enum ExchangeKind : std::uint8_t { between_tensor_ranks, with_experts, between_stages };
using Exchanges = std::array<Exchange, 3>;

Exchanges exchanges_on(const Fabric& fabric, const Deployment& deployment);

}  // namespace isopleth::serving
