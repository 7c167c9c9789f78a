#include "models/serving/cost/footprint.hpp"

#include <algorithm>

namespace isopleth::serving {
namespace {

/// The indexer of a latent cache keeps FP8 keys, with a 32-bit scale for each 128, whatever the
/// cache's format. FlashMLA's sparse kernels keep such scales in an FP8 cache too, and its rotary
/// part at 16 bits: 656 bytes for 576 values. TensorRT-LLM has kernels of its own.
Bytes bytes_per_value(const Cache& cache, const BlockShape& shape, const Layout& layout) {
  const bool is_latent = std::ranges::count(shape.caches, Cache::Kind::latent, &Cache::kind) > 0;
  if (is_latent && cache.kind == Cache::Kind::index) return 132. / 128;
  if (layout.cache != CacheFormat::fp8) return 2;
  const bool is_sparse = shape.caches.size() > 1 || cache.reach.pattern != Reach::Pattern::all;
  return is_latent && is_sparse && layout.engine != EngineName::trtllm ? 656. / 576 : 1;
}

/// Each GPU has whole heads of a cache, so with fewer heads than GPUs they hold copies. A window or
/// a chunk bounds what is kept and what is read. Sparse attention reads a fixed number of tokens,
/// but must keep them all.
void add_cache(Footprint& block, const Cache& cache, const BlockShape& shape,
               const Layout& layout) {
  constexpr double heads_in_a_tile = 64;
  const Count tp = layout.tp;
  const bool is_latent = cache.kind == Cache::Kind::latent;
  const double heads = real((cache.heads + tp - 1) / tp);
  const KeyCost key{
      cache.values / real(cache.heads) * heads * bytes_per_value(cache, shape, layout),
      cache.decode_flops / real(tp), cache.prompt_flops / real(tp),
      is_latent ? cache.decode_flops * heads_in_a_tile / real(shape.heads) : 0};
  if (is_latent) block.latent_blocks = 1;
  const Bytes stored = cache.borrowed ? 0 : key.bytes;
  const std::optional<Window> window = window_of(cache.reach);
  const bool keeps_all = !window || cache.reach.pattern == Reach::Pattern::sparse;
  (window ? block.limited_key[*window] : block.every_key) += key;
  if (window) block.kept_in_window[*window] += keeps_all ? 0 : stored;
  if (keeps_all) block.kept += stored;
  block.cache_heads = std::max(block.cache_heads, heads);
}

void add_state(Footprint& block, const BlockShape& shape, Count tp) {
  const RecurrentState& state = shape.state;
  block.state = real(state.values * (state.fp32 ? 4 : 2) + state.convolution_values * 2) / real(tp);
  block.state_flops = real(state.flops) / real(tp);
  if (block.state == 0) return;
  block.state_blocks = 1;
  block.cache_heads = std::max(block.cache_heads, real(shape.heads / tp));
}

double share_of(const Matrix& matrix, Count ways) {
  return matrix.split == Matrix::Split::replicated ? 1 : 1 / real(std::min(ways, matrix.most_ways));
}

/// Whether `ep` gives a GPU whole experts or slices of them, it holds the same share.
void add_experts(Footprint& block, const BlockKind& kind, const Gpu& gpu, const Layout& layout) {
  const BlockShape& shape = kind.shape;
  block.expert_blocks = 1;
  block.experts = shape.experts + layout.redundant_experts;
  block.experts_per_token = shape.experts_per_token;
  block.routed_values = real(shape.routed_values);
  const double held = real(block.experts) / real(layout.stage_gpus());
  block.routed.add(held * real(shape.expert_biases), {}, gpu);
  for (const Matrix& matrix : shape.expert_matrices)
    block.routed.add(held * matrix.parameters(), kind.encodings->of(matrix), gpu);
}

/// What each matrix gives, and what those that end a block take in, when `ways` GPUs share them.
double live_values(std::span<const Matrix> matrices, Count ways) {
  double values = 0;
  for (const Matrix& matrix : matrices) {
    const double share = share_of(matrix, ways);
    values += real(matrix.outputs) * (matrix.split == Matrix::Split::outputs ? share : 1);
    if (matrix.split == Matrix::Split::inputs) values += real(matrix.inputs) * share;
  }
  return values;
}

/// For the tokens that all ranks send to this GPU's experts.
Bytes expert_workspace(const BlockShape& shape, const Layout& layout) {
  const double routed = real(shape.experts_per_token * layout.attention_dp) / real(layout.ep);
  return bytes_per_activation * routed * live_values(shape.expert_matrices, layout.expert_ways());
}

/// The residual streams and their norm, and the block's own values.
Bytes activations(const BlockShape& shape, const Llm& llm, const Layout& layout) {
  return bytes_per_activation *
         (real((llm.residual_streams + 1) * llm.hidden) + live_values(shape.matrices, layout.tp));
}

}  // namespace

KeyCost& KeyCost::operator+=(const KeyCost& other) {
  bytes += other.bytes;
  decode_flops += other.decode_flops;
  prompt_flops += other.prompt_flops;
  tile_flops += other.tile_flops;
  return *this;
}

void Footprint::add(const Footprint& other, double times) {
  for (double Footprint::* const sum :
       {&Footprint::blocks, &Footprint::expert_blocks, &Footprint::latent_blocks,
        &Footprint::state_blocks, &Footprint::scaled_blocks, &Footprint::kept, &Footprint::state,
        &Footprint::state_flops})
    this->*sum += times * other.*sum;
  dense.add(other.dense, times);
  routed.add(other.routed, times);
  every_key += other.every_key * times;
  limited_key.add(other.limited_key, times);
  kept_in_window.add(other.kept_in_window, times);
  experts = std::max(experts, other.experts);
  experts_per_token = std::max(experts_per_token, other.experts_per_token);
  for (double Footprint::* const most : {&Footprint::routed_values, &Footprint::activations,
                                         &Footprint::expert_workspace, &Footprint::cache_heads})
    this->*most = std::max(this->*most, other.*most);
}

Footprint block_footprint(const BlockKind& block, const Llm& llm, const Gpu& gpu,
                          const Layout& layout) {
  const BlockShape& shape = block.shape;
  Footprint result{.blocks = 1,
                   .activations = activations(shape, llm, layout),
                   .expert_workspace = expert_workspace(shape, layout)};
  result.dense.add(real(shape.other_parameters) / real(layout.tp) + llm.parameters_around_block(),
                   {}, gpu);
  for (const Matrix& matrix : shape.matrices)
    result.dense.add(matrix.parameters() * share_of(matrix, layout.tp), block.encodings->of(matrix),
                     gpu);
  if (shape.experts > 0) add_experts(result, block, gpu, layout);
  for (const Cache& cache : shape.caches) add_cache(result, cache, shape, layout);
  add_state(result, shape, layout.tp);
  if ((shape.experts > 0 ? result.routed : result.dense).block_scaled > 0) result.scaled_blocks = 1;
  return result;
}

std::optional<Window> window_of(const Reach& reach) {
  if (reach.pattern == Reach::Pattern::all) return std::nullopt;
  return Window{real(reach.tokens), reach.pattern == Reach::Pattern::chunked};
}

}  // namespace isopleth::serving
