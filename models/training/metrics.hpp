// The training model's metrics.
#pragma once

#include <array>

#include "models/core/intervals.hpp"
#include "models/training/cost/times.hpp"

namespace isopleth::training {

struct Outputs {
  MetricKey step_time_s, tokens_per_s, tokens_per_s_per_island, tokens_per_s_per_gpu, mfu;
  MetricKey memory_gb, wall_days, cost_usd, sync_time_s, wan_exposed_fraction;
  MetricKey loss, token_overhead, loss_penalty, trained_tokens;
  MetricKey power_mw, island_power_mw, energy_mwh;
  MetricKey gpus, dp, micro_batches, egress_gb;
  MetricKey failures, useful_fraction, checkpoint_interval_s;
  std::array<MetricKey, part_count> parts;
  MetricKey weights_gb;
  MetricKey held_weights_gb, gradients_gb, optimizer_gb, activations_gb, logits_gb, workspace_gb;
  MetricKey device_memory_gb, memory_fill, memory_overhead_gb;
  MetricKey context_gb, communication_gb, fragmentation_gb;
  MetricKey gpu_cost_usd, wan_cost_usd, egress_cost_usd;
  /// Those that scale with the step's time, or with its inverse.
  std::vector<IntervalKeys> with_step;
  IntervalKeys cost_interval;
};

Outputs declare_metrics(ModelSpec& spec);

}  // namespace isopleth::training
