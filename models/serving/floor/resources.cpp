#include "models/serving/floor/resources.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace isopleth::serving {

Wall Resources::binding() const {
  return static_cast<Wall>(std::ranges::max_element(times) - times.begin());
}

Seconds Resources::pessimistic() const { return std::accumulate(times.begin(), times.end(), 0.0); }

double DecodeStep::on_a_rank(double concurrency) const {
  return std::ceil(concurrency / real(main.deployment.layout.attention_dp));
}

double DecodeStep::in_step(double concurrency) const {
  return main.deployment.has_experts() ? concurrency : on_a_rank(concurrency);
}

Resources DecodeStep::resources(double concurrency) const {
  Resources needs;
  add_pass(main, concurrency, real(1 + drafts), needs);
  for (Count token = 0; token < drafts; ++token) add_pass(draft, concurrency, 1, needs);
  needs.times[hbm_wall] =
      (needs.weight_bytes + needs.cache_bytes) / main.deployment.gpu->memory_bandwidth;
  return needs;
}

void DecodeStep::add_pass(const Pass& pass, double concurrency, double each,
                          Resources& needs) const {
  const Deployment& deployment = pass.deployment;
  const Gpu& gpu = *deployment.gpu;
  const Footprint& path = deployment.path;
  const double micro_batches = std::min(on_a_rank(concurrency), real(main.deployment.layout.pp));
  const double sequences = on_a_rank(concurrency) / micro_batches;
  const double tokens = each * sequences;

  const auto add_reads = [&](const Kernel& kernel, double repeats, NumberFormat arithmetic) {
    needs.cache_bytes += repeats * kernel.bytes;
    needs.flops += each * repeats * kernel.flops;
    needs.times[compute_wall] += each * repeats * kernel.flops / gpu.peak(arithmetic);
  };
  const auto add_products = [&](const Weights& weights, const Kernel& kernel) {
    if (weights.parameters == 0) return;
    needs.weight_bytes += kernel.bytes;
    needs.flops += kernel.flops;
    needs.times[compute_wall] += kernel.flops / (2 * weights.parameters) * weights.least_time;
  };
  add_products(path.dense, products(path.dense, tokens));
  add_products(deployment.head, products(deployment.head, tokens));
  add_products(path.routed,
               expert_products(deployment, each * in_step(concurrency) / micro_batches, {}));

  const bool attends_in_fp8 =
      deployment.layout.cache == CacheFormat::fp8 && gpu.peak(NumberFormat::fp8) > 0;
  const NumberFormat attention = attends_in_fp8 ? NumberFormat::fp8 : gpu.sixteen_bits();
  add_reads(key_read(path.every_key), sequences * context, attention);
  for (const auto& [window, key] : path.limited_key.terms())
    add_reads(key_read(key), sequences * window.attended(context), attention);
  add_reads(state_update(path), sequences, gpu.sixteen_bits());

  for (const Exchange& exchange : pass.exchanges) {
    needs.network_bytes += exchange.count * tokens * exchange.bytes;
    needs.messages += exchange.count * exchange.messages;
    needs.times[bandwidth_wall] += exchange.count * tokens * exchange.transfer;
    needs.times[message_wall] += exchange.count * exchange.latency;
  }
}

std::array<double, wall_names.size()> DecodeStep::first_binds() const {
  // Every whole number up to a thousand, and from there to three digits.
  constexpr Count fineness = 1000;
  constexpr Count heaviest_load = 10'000'000;
  std::array<double, wall_names.size()> first{};
  first.fill(no_value);
  for (Count requests = 1; requests < heaviest_load; requests += 1 + requests / fineness) {
    double& from = first.at(resources(real(requests)).binding());
    if (std::isnan(from)) from = real(requests);
  }
  return first;
}

}  // namespace isopleth::serving
