#include "models/serving/cost/forward_pass.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/normal.hpp"

namespace isopleth::serving {
namespace {

/// A roofline with a round knee: near the ridge, neither side hides all of the other.
Seconds roofline(Seconds memory, Seconds arithmetic) {
  return std::sqrt(memory * memory + arithmetic * arithmetic);
}

/// Forwarding through a node's GPUs spares the network, but the ranks must first agree on sizes.
/// DeepEP's kernels for prefill take this much longer than those for decode, for one token.
constexpr Seconds agreeing_to_forward = 60 * microsecond;

/// Between the sizes that latency and bandwidth rule, a collective is slower than their sum.
Seconds collectives(const Exchange& exchange, double tokens) {
  if (exchange.count == 0) return 0;
  Seconds transfer = tokens * exchange.transfer;
  if (exchange.unforwarded > 0)
    transfer = std::min(tokens * exchange.unforwarded, agreeing_to_forward + transfer);
  const Seconds knee = exchange.is_direct ? 0 : std::sqrt(exchange.latency * transfer);
  return exchange.count * (exchange.latency + transfer + knee);
}

/// Within a node engines have collectives of their own. Across nodes they call a library, whose
/// threads on the host pass every message on.
Exchanges attained_exchanges(const Deployment& deployment, const Constants& constants) {
  Fabric fabric = as_attained(deployment.fabric, constants);
  fabric.all_to_all.bandwidth *= constants.exchange_efficiency;
  Exchanges exchanges = exchanges_on(fabric, deployment);
  if (nodes_spanned(deployment.fabric, {deployment.layout.tp}) > 1)
    exchanges[between_tensor_ranks].latency += constants.nic_reduction_us * microsecond;

  return exchanges;
}

Routing routing_of(const Deployment& deployment, const Constants& constants) {
  const Layout& layout = deployment.layout;
  if (!deployment.has_experts()) return {};
  const Weights& routed = deployment.path.routed;
  const double copies =
      real(layout.redundant_experts) / real(deployment.path.experts - layout.redundant_experts);
  return {.skew = constants.routing_skew,
          .busiest = layout.ep > 1 ? expected_slowest(real(layout.ep)) : 0,
          .unbalanced = 1 / (1 + constants.balancing * copies),
          .padding = constants.expert_padding * routed.block_scaled / routed.parameters};
}

/// What some kinds of block add to the small kernels that every layer has.
Seconds further_kernels(const Footprint& path, const Constants& constants) {
  return microsecond * (path.expert_blocks * constants.expert_layer_us +
                        path.latent_blocks * constants.latent_layer_us +
                        path.state_blocks * constants.state_layer_us +
                        path.scaled_blocks / 2 * constants.block_scale_us);
}

}  // namespace

void StepParts::add(const StepParts& other, double times) {
  for (Seconds StepParts::* const part :
       {&StepParts::weights, &StepParts::cache, &StepParts::compute, &StepParts::network,
        &StepParts::overhead, &StepParts::ffn_pool, &StepParts::draft})
    this->*part += times * other.*part;
}

Fabric with_latency(Fabric fabric, const Constants& constants) {
  fabric.within_node.latency = constants.scale_up_round_us * microsecond;
  fabric.between_nodes.latency = constants.nic_round_us * microsecond;
  fabric.all_to_all.bandwidth = 1;
  return fabric;
}

Fabric as_attained(const Fabric& fabric, const Constants& constants) {
  return attained(fabric,
                  {constants.scale_up_efficiency, constants.scale_up_round_us * microsecond},
                  {constants.nic_efficiency, constants.nic_round_us * microsecond});
}

ForwardPassCost::ForwardPassCost(const Deployment& deployment, const Constants& constants)
    : deployment_(&deployment),
      constants_(constants),
      routing_(routing_of(deployment, constants)),
      exchanges_(attained_exchanges(deployment, constants)),
      dense_(rates_for(deployment.path.dense, 1, constants.four_bit_streaming)),
      experts_(rates_for(deployment.path.routed, constants.expert_streaming,
                         constants.fp4_expert_streaming)),
      head_(rates_for(deployment.head, 1, constants.four_bit_streaming)),
      attention_{deployment.gpu->cache_read_rate() * constants.kv_efficiency,
                 deployment.gpu->attention_rate() * constants.attention_efficiency},
      small_kernels_(deployment.path.blocks / 2 * constants.layer_us * microsecond),
      // Every tensor rank repeats the work between products.
      between_products_(constants.activation_passes * deployment.path.blocks * deployment.hidden *
                        bytes_per_activation / deployment.gpu->streaming_rate()),
      routing_each_(constants.routing_passes * deployment.path.expert_blocks *
                    deployment.path.routed_values * bytes_per_activation /
                    deployment.gpu->streaming_rate()) {
  experts_.flops *= constants.expert_efficiency;
  if (measured() != nullptr)
    small_kernels_ = std::max(0.0, small_kernels_ - measured()->fixed_time());
  small_kernels_ += further_kernels(deployment.path, constants);
}

/// Of weights in several formats, the mean rates.
ForwardPassCost::Rates ForwardPassCost::rates_for(const Weights& weights, double wide_streaming,
                                                  double four_bit_streaming) const {
  if (weights.parameters == 0) return {unbounded, unbounded};
  const Gpu& gpu = *deployment_->gpu;
  double time =
      weights.unpacked / (gpu.product_rate(gpu.sixteen_bits()) * constants_.unpacking_efficiency);
  for (std::size_t i = 0; i < weights.native.size(); ++i) {
    const auto format = static_cast<NumberFormat>(i);
    double derating = format >= NumberFormat::fp8 ? constants_.fp8_efficiency : 1;
    if (format >= NumberFormat::mxfp4) derating = constants_.fp4_efficiency;
    if (weights.native.at(i) > 0)
      time += weights.native.at(i) / (gpu.product_rate(format) * derating);
  }
  if (weights.block_scaled > 0)
    time += weights.block_scaled * (1 / constants_.block_scale_efficiency - 1) /
            (gpu.product_rate(NumberFormat::fp8) * constants_.fp8_efficiency);
  const double slowdown =
      std::lerp(1 / wide_streaming, 1 / four_bit_streaming,
                weights.four_bit_bytes / weights.bytes) *
      std::lerp(1, 1 / constants_.unpacked_streaming, weights.unpacked / weights.parameters);
  return {.bytes = gpu.streaming_rate() * constants_.weight_efficiency / slowdown,
          .flops = weights.parameters / time * constants_.compute_efficiency};
}

/// A `measured` time above zero takes the roofline's place.
void ForwardPassCost::add_kernel(StepParts& parts, const Kernel& kernel, const Rates& rates,
                                 Seconds measured) {
  const Seconds memory = kernel.bytes / rates.bytes;
  const Seconds arithmetic = kernel.flops / rates.flops;
  (memory > arithmetic ? parts.weights : parts.compute) +=
      measured > 0 ? measured : roofline(memory, arithmetic);
}

StepParts ForwardPassCost::layers(double tokens, double all_tokens) const {
  const Deployment& deployment = *deployment_;
  const MeasuredKernels* tables = measured();
  const Bytes activations = tokens * bytes_per_activation * deployment.hidden;
  StepParts parts{.overhead = small_kernels_};
  add_kernel(parts, products(deployment.path.dense, tokens), dense_,
             tables != nullptr ? tables->products.time(tokens) : 0);
  parts.compute += tokens * between_products_;
  if (deployment.has_experts()) {
    const ExpertWork work = expert_work(deployment, all_tokens, routing_);
    add_kernel(parts, work.products, experts_);
    // A GPU that has a slice of an expert moves the whole of each of its tokens.
    parts.compute += work.routed_tokens * routing_each_;
  }
  parts.network = collectives(exchanges_[between_stages], tokens) +
                  (tables != nullptr && tables->all_reduce
                       ? tables->all_reduce.time(activations)
                       : collectives(exchanges_[between_tensor_ranks], tokens));
  return parts;
}

Seconds ForwardPassCost::dispatch(double tokens) const {
  if (measured() == nullptr || !measured()->all_to_all)
    return collectives(exchanges_[with_experts], tokens);
  return measured()->all_to_all.time(dispatched_bytes(tokens));
}

Seconds ForwardPassCost::library_delay() const {
  const Exchange& exchange = exchanges_[with_experts];
  return exchange.unforwarded > 0 ? exchange.count * constants_.nic_exchange_us * microsecond : 0;
}

Bytes ForwardPassCost::dispatched_bytes(double tokens) const {
  const double gpus = real(deployment_->layout.stage_gpus());
  return tokens * exchanges_[with_experts].bytes * gpus / std::max(1.0, gpus - 1);
}

StepParts ForwardPassCost::head(double tokens) const {
  StepParts parts;
  add_kernel(parts, products(deployment_->head, tokens), head_,
             measured() != nullptr ? measured()->head.time(tokens) : 0);
  return parts;
}

Usage ForwardPassCost::usage(double tokens, double all_tokens, double sampled) const {
  const Deployment& deployment = *deployment_;
  const auto of = [](const Kernel& kernel, const Rates& rates) {
    return Usage{kernel.bytes / rates.bytes, kernel.flops / rates.flops};
  };
  const ExpertWork mean =
      expert_work(deployment, all_tokens, {.skew = routing_.skew, .padding = routing_.padding});
  return of(products(deployment.path.dense, tokens), dense_) +
         of(products(deployment.head, sampled), head_) + of(mean.products, experts_) +
         Usage{.memory = tokens * between_products_ + mean.routed_tokens * routing_each_};
}

CacheReads ForwardPassCost::cache_reads(double queries) const {
  const auto time_of = [&](const Kernel& kernel) {
    return roofline(kernel.bytes / attention_.bytes, queries * kernel.flops / attention_.flops);
  };
  // All heads share a latent, so attending to it is one large product, which hides the reading.
  const FlopsPerSecond latent_rate =
      deployment_->gpu->attention_rate() * constants_.latent_efficiency;
  const auto time_for = [&](const KeyCost& key) {
    if (key.tile_flops == 0) return time_of(key_read(key));
    return std::max(key.bytes / attention_.bytes,
                    std::max(key.tile_flops, queries * key.decode_flops) / latent_rate);
  };
  const Footprint& path = deployment_->path;
  CacheReads reads{time_of(state_update(path)), time_for(path.every_key)};
  for (const auto& [window, key] : path.limited_key.terms())
    reads.per_limited_key[window] = time_for(key);
  return reads;
}

Seconds ForwardPassCost::prompt_attention(double before, double tokens) const {
  const double after = before + tokens;
  if (measured() != nullptr && measured()->prompts) {
    // The tables have whole prompts, so a chunk takes what it adds to one.
    const MeasuredKernels::Uses& whole = measured()->prompts;
    const Seconds alone = whole.time(1, tokens);
    return before == 0 ? alone : std::max(alone, whole.time(1, after) - whole.time(1, before));
  }
  const Footprint& path = deployment_->path;
  Flops flops = (path.every_key.prompt_flops * (before + tokens / 2) + path.state_flops) * tokens;
  for (const auto& [window, key] : path.limited_key.terms())
    flops += key.prompt_flops * (window.all_attended(after) - window.all_attended(before));
  const Bytes bytes =
      path.kept * after + path.state +
      path.kept_in_window.total([&](const Window& window) { return window.kept(before) + tokens; });
  return roofline(bytes / attention_.bytes, flops / attention_.flops);
}

}  // namespace isopleth::serving
