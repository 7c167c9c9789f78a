// The metrics and bottlenecks of `serving`.
#pragma once

#include <vector>

#include "models/core/intervals.hpp"

namespace isopleth::serving {

/// Up to `prefill`, these are also the parts of the mean TPOT.
enum class Bottleneck : std::uint8_t {
  weight_reads,
  kv_reads,
  compute,
  network,
  overhead,
  ffn_pool,
  draft,
  prefill,
  kv_transfer,
  token_budget,
  batch_size,
  kv_capacity,
  overload,
  kv_overload,
  prefill_overload,
  link_overload
};
inline constexpr auto bottleneck_names =
    enum_names<Bottleneck>({{Bottleneck::weight_reads, "weight_reads"},
                            {Bottleneck::kv_reads, "kv_reads"},
                            {Bottleneck::compute, "compute"},
                            {Bottleneck::network, "network"},
                            {Bottleneck::overhead, "overhead"},
                            {Bottleneck::ffn_pool, "ffn_pool"},
                            {Bottleneck::draft, "draft"},
                            {Bottleneck::prefill, "prefill"},
                            {Bottleneck::kv_transfer, "kv_transfer"},
                            {Bottleneck::token_budget, "token_budget"},
                            {Bottleneck::batch_size, "batch_size"},
                            {Bottleneck::kv_capacity, "kv_capacity"},
                            {Bottleneck::overload, "overload"},
                            {Bottleneck::kv_overload, "kv_overload"},
                            {Bottleneck::prefill_overload, "prefill_overload"},
                            {Bottleneck::link_overload, "link_overload"}});

struct LatencyKeys {
  MetricKey mean, p50, p90, p99;
};

struct IntervalOutputs {
  /// The metrics that err as each of these does. `throughput` starts with the output tokens of all
  /// GPUs, and of each.
  std::vector<IntervalKeys> ttft, tpot, e2e, throughput;
  IntervalKeys cost_per_million, max_request_rate, cost_at_capacity;
  /// The first is `cost_per_hour`. They are wider than a point only where the fleet scales.
  std::vector<IntervalKeys> spending;
  IntervalKeys gpu_hours;
};

struct Outputs {
  MetricKey output_tokens_per_s, tokens_per_s_per_gpu, input_tokens_per_s, requests_per_s;
  MetricKey gpus, idle_gpus, cost_per_hour, cost_per_million;
  MetricKey cost_per_day, cost_per_month, gpu_hours, on_demand_gpu_hours;
  MetricKey gpu_power, joules_per_token;
  LatencyKeys ttft, tpot, e2e;
  MetricKey itl_p99, stall_p99;
  MetricKey answer_mean, answer_p99, kv_transfer;
  MetricKey completed, rejected, duration, makespan, goodput, attainment, worst_hour, failures,
      sustainable, meets_targets;
  MetricKey batch_size, kv_use, kv_tokens, hit_rate, host_hit_rate, preemptions;
  MetricKey tokens_per_step, attention_bubble, ffn_bubble, extrapolated_kernels;
  /// By `Bottleneck`, up to `prefill`.
  std::vector<MetricKey> tpot_parts;
  MetricKey max_request_rate, cost_at_capacity, min_replicas;
  IntervalOutputs intervals{};
};

Outputs declare_metrics(ModelSpec& spec);

}  // namespace isopleth::serving
