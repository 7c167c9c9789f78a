#include "models/serving/constants.hpp"

#include <array>

#include "models/serving/cost/layout.hpp"
#include "models/serving/results/features.hpp"
#include "models/serving/results/intervals.hpp"

namespace isopleth::serving {
namespace {

// clang-format off
constexpr auto constant_fields = std::to_array<ConstantField<Constants>>({
    {&Constants::compute_efficiency, "compute_efficiency", "", 0.01, 1, 0.25,
     "Share of the datasheet peak that large products reach"},
    {&Constants::fp8_efficiency, "fp8_efficiency", "", 0.01, 1, 0.2,
     "A further factor for FP8 products, which cast and scale"},
    {&Constants::fp4_efficiency, "fp4_efficiency", "", 0.01, 1, 0.3,
     "The same for FP4 products"},
    {&Constants::unpacking_efficiency, "unpacking_efficiency", "", 0.01, 1, 0.3,
     "The same for weights in a format that the GPU lacks, unpacked to bf16"},
    {&Constants::block_scale_efficiency, "block_scale_efficiency", "", 0.01, 2, 0.5,
     "A factor on the FP8 rate where each block of weights has a scale"},
    {&Constants::expert_efficiency, "expert_efficiency", "", 0.01, 1, 0.4,
     "A further factor for the grouped products of experts"},
    {&Constants::weight_efficiency, "weight_efficiency", "", 0.01, 1, 0.15,
     "Share of memory bandwidth at which weights stream"},
    {&Constants::four_bit_streaming, "four_bit_streaming", "", 0.01, 1, 0.25,
     "A further factor for four-bit weights"},
    {&Constants::unpacked_streaming, "unpacked_streaming", "", 0.01, 1, 0.3,
     "The same for weights that are unpacked"},
    {&Constants::expert_streaming, "expert_streaming", "", 0.01, 1, 0.2,
     "A further factor for the weights of experts"},
    {&Constants::fp4_expert_streaming, "fp4_expert_streaming", "", 0.01, 1, 0.2,
     "In place of that and four_bit_streaming, for four-bit experts"},
    {&Constants::expert_padding, "expert_padding", "", 0, 1000, 1,
     "Rows of padding for each of a GPU's experts, where they are in block-scaled FP8"},
    {&Constants::routing_skew, "routing_skew", "", 0, 10, 0.5,
     "The parameter routing_skew, where it is not given"},
    {&Constants::balancing, "balancing", "", 0, 1000, 0.5,
     "The skew of GPUs' loads falls by 1 + this times redundant_experts over the experts"},
    {&Constants::kv_efficiency, "kv_efficiency", "", 0.01, 1, 0.25,
     "Share of memory bandwidth at which the KV cache is read"},
    {&Constants::attention_efficiency, "attention_efficiency", "", 0.01, 1, 0.15,
     "Share of the bf16 peak that attention reaches"},
    {&Constants::latent_efficiency, "latent_efficiency", "", 0.01, 2, 0.5,
     "The same in decoding over a latent cache; above 1 where that runs in FP8"},
    {&Constants::attention_fill, "attention_fill", "", 0, 1000, 1,
     "Sequences times KV heads on a GPU at which reading the cache reaches half that rate"},
    {&Constants::latent_fill, "latent_fill", "", 0, 1000, 1,
     "The same for a latent cache"},
    {&Constants::activation_passes, "activation_passes", "", 0, 100, 0.6,
     "Times that a block's norms, residuals and casts move a token's activations"},
    {&Constants::routing_passes, "routing_passes", "", 0, 100, 0.8,
     "Times that sorting and summing move a token's activations, for each expert it goes to"},
    {&Constants::scale_up_efficiency, "scale_up_efficiency", "", 0.01, 1, 0.3,
     "Share of the bandwidth inside a node that collectives reach"},
    {&Constants::nic_efficiency, "nic_efficiency", "", 0.01, 1, 0.3,
     "The same between nodes"},
    {&Constants::exchange_efficiency, "exchange_efficiency", "", 0.01, 3, 0.3,
     "A factor on scale_up_efficiency for exchanges with experts"},
    {&Constants::scale_up_round_us, "scale_up_round_us", "us", 0, 1000, 0.5,
     "Latency of each of a collective's log2(n) rounds inside a node"},
    {&Constants::nic_round_us, "nic_round_us", "us", 0, 10000, 0.5,
     "The same between nodes"},
    {&Constants::nic_reduction_us, "nic_reduction_us", "us", 0, 10000, 0.4,
     "What the collective library adds to an all-reduce that spans nodes"},
    {&Constants::nic_exchange_us, "nic_exchange_us", "us", 0, 10000, 0.5,
     "The same for an exchange with experts, without two_batch_overlap"},
    {&Constants::layer_us, "layer_us", "us", 0, 10000, 0.4,
     "GPU time of a layer's small kernels, whatever the batch"},
    {&Constants::expert_layer_us, "expert_layer_us", "us", 0, 10000, 0.7,
     "What routing adds to that in a layer of experts"},
    {&Constants::latent_layer_us, "latent_layer_us", "us", 0, 10000, 0.7,
     "What the further projections of latent attention add"},
    {&Constants::state_layer_us, "state_layer_us", "us", 0, 10000, 0.7,
     "What those of a recurrent state add"},
    {&Constants::block_scale_us, "block_scale_us", "us", 0, 10000, 0.7,
     "What scaling activations adds in a layer of block-scaled FP8 weights"},
    {&Constants::prefill_launch_us, "prefill_launch_us", "us", 0, 100000, 0.5,
     "Host time to launch a layer of an iteration that has prompt tokens"},
    {&Constants::eager_launch_us, "eager_launch_us", "us", 0, 100000, 0.5,
     "The same for a decode step without a CUDA graph"},
    {&Constants::sequence_us, "sequence_us", "us", 0, 10000, 0.7,
     "Host time for each sequence in an iteration"},
    {&Constants::iteration_us, "iteration_us", "us", 0, 100000, 0.7,
     "Host time for each iteration"},
    {&Constants::draft_us, "draft_us", "us", 0, 100000, 1,
     "Host time for each pass of a draft"},
    {&Constants::stream_us, "stream_us", "us", 0, 100000, 0.7,
     "Host time to send a sequence's tokens on, while the GPU takes its next step"},
    {&Constants::front_end_ms, "front_end_ms", "ms", 0, 10000, 0.7,
     "A request's delay before it reaches the scheduler"},
    {&Constants::pool_router_ms, "pool_router_ms", "ms", 0, 10000, 0.7,
     "What routing it through a prefill pool and a decode pool adds to that"},
    {&Constants::idle_power, "idle_power", "", 0, 1, 0,
     "Share of the board's limit that a GPU draws with nothing to do"},
    {&Constants::busy_power, "busy_power", "", 0, 1, 0.4,
     "What it draws beyond that throughout an iteration"},
    {&Constants::memory_power, "memory_power", "", 0, 10, 0.4,
     "What it adds while kernels stream from memory"},
    {&Constants::compute_power, "compute_power", "", 0, 10, 0.4,
     "What it adds while they multiply"},
    {&Constants::memory_fraction, "memory_fraction", "", 0.01, 1, 0,
     "The parameter gpu_memory_utilization, where it is not given and the engine is not SGLang"},
    {&Constants::workspace_gb, "workspace_gb", "GB", 0, 1000, 0.5,
     "Memory that the engine's libraries take outside its tensors"},
    {&Constants::collective_buffers_gb, "collective_buffers_gb", "GB", 0, 1000, 0.2,
     "What collectives add to that, on GPUs that NVLink or its like joins"},
    {&Constants::pcie_buffers_gb, "pcie_buffers_gb", "GB", 0, 1000, 0.5,
     "The same on GPUs that PCIe joins"},
    {&Constants::logit_bytes, "logit_bytes", "", 0, 1000, 0.2,
     "Bytes that sampling takes for each logit of max_batch_seqs sequences"},
    {&Constants::batch_tokens, "batch_tokens", "", 0, 1e9, 0.7,
     "The parameter max_batch_tokens, where it is not given; 0 leaves it to the engine"},
    {&Constants::prefill_first, "prefill_first", "", -1, 1, 0,
     "The scheduler, if not given: 1 for prefill_first, 0 for chunked_prefill, -1 for the engine's"},
    {&Constants::admission_steps, "admission_steps", "", 0, 1000, 1,
     "The parameter admission_steps, where it is not given"},
});

/// Kernels are tuned for each generation of GPU.
constexpr std::array by_architecture = {
    &Constants::compute_efficiency, &Constants::unpacking_efficiency,
    &Constants::block_scale_efficiency, &Constants::expert_efficiency,
    &Constants::weight_efficiency, &Constants::four_bit_streaming, &Constants::unpacked_streaming,
    &Constants::expert_streaming, &Constants::fp4_expert_streaming, &Constants::expert_padding,
    &Constants::kv_efficiency, &Constants::attention_efficiency, &Constants::latent_efficiency,
    &Constants::attention_fill, &Constants::latent_fill, &Constants::routing_passes,
    &Constants::scale_up_efficiency, &Constants::exchange_efficiency,
    &Constants::scale_up_round_us, &Constants::layer_us, &Constants::expert_layer_us,
    &Constants::latent_layer_us, &Constants::block_scale_us, &Constants::prefill_launch_us,
    &Constants::busy_power, &Constants::memory_power, &Constants::compute_power};

/// Each engine has kernels and host code of its own.
constexpr std::array by_engine = {
    &Constants::compute_efficiency, &Constants::block_scale_efficiency,
    &Constants::expert_efficiency, &Constants::weight_efficiency, &Constants::expert_streaming,
    &Constants::fp4_expert_streaming, &Constants::expert_padding, &Constants::kv_efficiency,
    &Constants::latent_efficiency, &Constants::activation_passes, &Constants::routing_passes,
    &Constants::scale_up_round_us, &Constants::nic_exchange_us, &Constants::layer_us,
    &Constants::expert_layer_us, &Constants::block_scale_us, &Constants::prefill_launch_us,
    &Constants::sequence_us, &Constants::iteration_us, &Constants::draft_us,
    &Constants::stream_us, &Constants::front_end_ms, &Constants::pool_router_ms,
    &Constants::admission_steps};
// clang-format on

}  // namespace

std::vector<Constant> declared_constants() {
  return declare_constants(constant_fields, {by_architecture.begin(), by_architecture.end()},
                           {by_engine.begin(), by_engine.end()});
}

const ModelSpec& profile_format() {
  static const ModelSpec format{.name = "serving",
                                .constants = declared_constants(),
                                .profiles = builtin_serving_profiles(),
                                .stacks = engine_names.list(),
                                .features = declared_features(),
                                .quantities = declared_quantities()};
  return format;
}

Constants constants_from(const std::vector<double>& values) {
  return fill_constants(constant_fields, values);
}

}  // namespace isopleth::serving
