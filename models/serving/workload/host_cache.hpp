// The second tier of one rank's cache, in its host's memory: what its GPUs have evicted, until that
// is wanted again or its room is. What came first goes first, and a context goes from its end.
#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <unordered_map>

#include "models/core/parameter.hpp"

namespace isopleth::serving {

class HostCache {
 public:
  using Blocks = std::span<const std::uint32_t>;

  /// Both are in tokens.
  HostCache(double capacity, Count block) : capacity_(capacity), block_(real(block)) {}

  [[nodiscard]] bool has_room_for_block() const { return used_ + block_ <= capacity_; }
  /// How many are here, from the first.
  [[nodiscard]] Count leading(Blocks blocks) const;
  /// Of the context that this round will want. They follow those that the GPUs still have.
  [[nodiscard]] Count tokens_for(std::uint32_t round) const;

  void store_block(std::uint32_t block) { store({Kind::block, block, block_}); }
  /// Tokens that come just before any that are here already.
  void store_context(std::uint32_t round, Count tokens) {
    store({Kind::context, round, real(tokens) + take(contexts_, round)});
  }
  /// Nobody will want them, but an engine cannot know that.
  void store_unwanted(double tokens) { store({Kind::unwanted, 0, tokens}); }
  void store_unwanted_blocks(double blocks) { store_unwanted(blocks * block_); }

  void drop_blocks(Blocks blocks) {
    for (const std::uint32_t block : blocks) take(blocks_, block);
  }
  void drop_context(std::uint32_t round) { take(contexts_, round); }

 private:
  enum class Kind : std::uint8_t { block, context, unwanted };
  struct Entry {
    Kind kind;
    std::uint32_t number;
    double tokens;
  };
  using Places = std::unordered_map<std::uint32_t, std::list<Entry>::iterator>;

  Places& places_of(Kind kind) { return kind == Kind::block ? blocks_ : contexts_; }
  void store(const Entry& entry);
  /// Returns the tokens that it had, if any.
  double take(Places& places, std::uint32_t number);
  void evict();

  double capacity_, block_;
  double used_ = 0;
  /// From the oldest.
  std::list<Entry> entries_;
  Places blocks_, contexts_;
};

}  // namespace isopleth::serving
