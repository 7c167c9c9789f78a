// What an LLM's blocks ask of one GPU in inference. Floors, the closed form and events know a block
// by its footprint alone, which follows from its shape.
#pragma once

#include "models/serving/cost/block_kinds.hpp"
#include "models/serving/cost/layout.hpp"
#include "models/serving/cost/weights.hpp"
#include "models/serving/cost/windows.hpp"

namespace isopleth::serving {

/// Attention to one earlier token.
struct KeyCost {
  Bytes bytes = 0;
  Flops decode_flops = 0;
  Flops prompt_flops = 0;
  /// A latent cache is multiplied by a tile of queries' heads, full or not. Zero for other caches.
  Flops tile_flops = 0;

  KeyCost& operator+=(const KeyCost& other);
  friend KeyCost operator*(const KeyCost& key, double times) {
    return {times * key.bytes, times * key.decode_flops, times * key.prompt_flops,
            times * key.tile_flops};
  }
};

struct Footprint {
  double blocks = 0;
  /// Of those, the ones with experts, a latent cache, a recurrent state and block-scaled FP8.
  double expert_blocks = 0, latent_blocks = 0, state_blocks = 0, scaled_blocks = 0;
  /// Those that every token passes through, and those of all this GPU's routed experts.
  Weights dense{}, routed{};
  Count experts = 0;
  Count experts_per_token = 0;
  /// What a token sends to each of its experts.
  double routed_values = 0;

  /// For every earlier token, and for those in a window.
  KeyCost every_key{};
  PerWindow<KeyCost> limited_key{};
  /// Parts of a sequence's cache that can be read apart.
  double cache_heads = 1;

  /// Cached for every token, for those in a window, and once for a sequence.
  Bytes kept = 0;
  PerWindow<Bytes> kept_in_window{};
  Bytes state = 0;
  /// For a token's update of that state.
  Flops state_flops = 0;

  /// Alive at once for each token of a rank's pass, in the block that has most.
  Bytes activations = 0;
  /// The same for routed experts, in buffers that an engine keeps from pass to pass.
  Bytes expert_workspace = 0;

  void add(const Footprint& other, double times = 1);
};

Footprint block_footprint(const BlockKind& block, const Llm& llm, const Gpu& gpu,
                          const Layout& layout);

/// Nothing for attention to every earlier token.
std::optional<Window> window_of(const Reach& reach);

}  // namespace isopleth::serving
