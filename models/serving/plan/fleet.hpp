// The replicas that serve a load, and the ways in which two fleets work together.
#pragma once

#include <algorithm>

#include "models/serving/cost/engine.hpp"
#include "models/serving/cost/iteration.hpp"
#include "models/serving/cost/memory.hpp"

namespace isopleth::serving {

/// In one fleet.
inline constexpr Count most_ranks = 1 << 14;

/// Like replicas behind a router.
struct Fleet {
  const IterationCost* cost = nullptr;
  MemoryBudget memory{};
  Engine engine{};
  Router router = Router::least_loaded;
  /// Groups of ranks that step together, and the ranks in each.
  Count replicas = 1;
  Count ranks = 1;
  /// How many of those groups a user counts as one replica, and what a timeline calls them.
  Count groups_each = 1;
  const char* name = "replica";

  /// As a user counts them.
  [[nodiscard]] Count whole_replicas() const { return replicas / groups_each; }
  [[nodiscard]] Count most_replicas() const { return most_ranks / (groups_each * ranks); }
  [[nodiscard]] Count all_ranks() const { return replicas * ranks; }
  /// Over an idle link. The GPUs of a rank all load at once, each what it holds.
  [[nodiscard]] Seconds host_load(double tokens) const {
    return memory.sequence(tokens) / engine.host.bandwidth;
  }
  [[nodiscard]] Count longest_context() const {
    return std::min(engine.max_model_len - 1, memory.longest_context(engine.block_tokens));
  }
};

/// A pool that prefills for another, and the links between their ranks.
struct Handover {
  Fleet prefill{};
  /// What a whole decode rank holds of a sequence, which is what crosses.
  MemoryBudget size{};
  /// Of one prefill rank, and of one decode rank.
  BytesPerSecond out = unbounded, in = unbounded;
  /// The layers, if each leaves as it is computed.
  double pieces = 1;

  [[nodiscard]] BytesPerSecond slower() const { return std::min(out, in); }
};

/// The same GPUs in another layout, once this share of the requests is unfinished.
struct Switch {
  Fleet tail{};
  double unfinished = 0;
  Seconds time = 0;
};

}  // namespace isopleth::serving
