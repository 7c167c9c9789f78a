// The blocks of prompts that one rank has computed. A block is held while any request uses it, and
// then stays idle until its room is needed; the one idle longest goes first. The blocks that no
// later request can use wait their turn too.
#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <unordered_map>

#include "models/serving/workload/host_cache.hpp"

namespace isopleth::serving {

class PrefixCache {
 public:
  using Prefix = std::span<const std::uint32_t>;

  struct Match {
    /// The leading blocks that are here, and how many of them are held.
    Count present = 0;
    Count held = 0;
  };

  [[nodiscard]] Match match(Prefix prefix) const;

  void hold(Prefix prefix);
  /// Blocks past the first `computed` are dropped, unless another request holds them.
  void release(Prefix prefix, Count computed);
  /// Blocks of a request's own, which it frees before those of its prefix.
  void release_unshared(double blocks) { unshared_ += blocks; }
  /// Into the `host`, if there is one.
  void evict_down_to(double idle_blocks, HostCache* host = nullptr);

  /// Blocks that requests would hold if each had its own copy, beyond those that they do.
  [[nodiscard]] Count saved() const { return holds_ - (std::ssize(blocks_) - idle()); }
  [[nodiscard]] Count holds() const { return holds_; }
  [[nodiscard]] Count idle() const { return std::ssize(idle_); }

 private:
  struct Block {
    Count holders = 0;
    std::list<std::uint32_t>::iterator place_in_idle{};
    /// `unshared_` when it fell idle.
    double unshared_before = 0;
  };

  std::unordered_map<std::uint32_t, Block> blocks_;
  std::list<std::uint32_t> idle_;
  Count holds_ = 0;
  /// All that were ever released, and those of them that are evicted.
  double unshared_ = 0, unshared_gone_ = 0;
};

}  // namespace isopleth::serving
