#include "models/serving/deploy/engines.hpp"

#include <algorithm>
#include <array>

#include "models/serving/cost/memory.hpp"

namespace isopleth::serving {
namespace {

constexpr Bytes gibibyte = 1 << 30;

/// What SGLang keeps free for each request in a decode pool.
constexpr Count decode_pool_reserve = 512;

/// Its server's limits grow with the GPU's memory, but the A100 keeps the smallest. It admits on
/// the prompt alone. A decode pool that did so would thrash, so it is taken to be held back.
EngineDefaults vllm(Role role, const Gpu& gpu, Bytes memory) {
  const bool is_small = memory < 70 * gibibyte || gpu.architecture == "ampere";
  return {.batch_tokens = is_small ? 2048 : (memory < 160 * gibibyte ? 8192 : 16384),
          .max_sequences = is_small ? 256 : 1024,
          .output_reserve = role.prefills ? 0 : decode_pool_reserve};
}

/// Its token budget is for a whole replica, and data-parallel ranks share it out. A decode pool
/// sets memory aside for a small batch only.
EngineDefaults sglang(const Layout& layout, Role role, Bytes memory) {
  struct Tier {
    double below_gib;
    Count batch_tokens;
    /// On fewer than four GPUs, and on more.
    Count narrow_graph, wide_graph;
  };
  constexpr auto tiers = std::to_array<Tier>({{20, 2048, 8, 8},
                                              {35, 4096, 48, 160},
                                              {60, 4096, 32, 160},
                                              {160, 8192, 256, 512},
                                              {unbounded, 16384, 512, 512}});
  const Tier& tier = *std::ranges::find_if(
      tiers, [&](const Tier& one) { return memory < one.below_gib * gibibyte; });
  return {.scheduler = Scheduler::prefill_first,
          .batch_tokens =
              role.prefills ? std::max<Count>(1, tier.batch_tokens / layout.attention_dp) : 2048,
          .max_sequences = 2048,
          .block_tokens = 1,
          .largest_graph = layout.stage_gpus() < 4 ? tier.narrow_graph : tier.wide_graph,
          .graphs_count_sequences = true,
          .output_reserve = role.prefills ? 4096 : decode_pool_reserve,
          .swaps_out = !role.prefills};
}

/// It never evicts. Balancing is an option, without which data-parallel attention is of little use.
EngineDefaults trtllm() {
  return {.whole_prompts = true,
          .max_sequences = 2048,
          .block_tokens = 32,
          .largest_graph = 128,
          .graphs_count_sequences = true,
          .output_reserve = whole_answer,
          .balance_steps = 50};
}

/// As vLLM on an H100, but with a decode pool that holds requests back as SGLang's does.
EngineDefaults unnamed(Role role, Bytes memory) {
  return {.max_sequences = usual_max_sequences(memory),
          .output_reserve = role.prefills ? 0 : decode_pool_reserve,
          .swaps_out = !role.prefills};
}

}  // namespace

EngineDefaults engine_defaults(const Layout& layout, Role role, const Gpu& gpu, Bytes memory) {
  if (layout.engine == EngineName::vllm) return vllm(role, gpu, memory);
  if (layout.engine == EngineName::sglang) return sglang(layout, role, memory);
  if (layout.engine == EngineName::trtllm) return trtllm();
  return unnamed(role, memory);
}

Constants with_defaults(Constants constants, const EngineDefaults& defaults) {
  if (constants.batch_tokens < 1) constants.batch_tokens = real(defaults.batch_tokens);
  if (constants.prefill_first < 0)
    constants.prefill_first = defaults.scheduler == Scheduler::prefill_first ? 1 : 0;
  return constants;
}

}  // namespace isopleth::serving
