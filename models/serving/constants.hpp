// What physics does not fix: how much of the hardware a serving stack attains. The values are in
// profiles, and the meanings in constants.cpp.
#pragma once

#include <vector>

#include "models/core/calibration.hpp"
#include "models/core/model.hpp"

namespace isopleth {

Shelf builtin_serving_profiles();

namespace serving {

struct Constants {
  double compute_efficiency, fp8_efficiency, fp4_efficiency, unpacking_efficiency,
      block_scale_efficiency, expert_efficiency;
  double weight_efficiency, four_bit_streaming, unpacked_streaming, expert_streaming,
      fp4_expert_streaming;
  double expert_padding, routing_skew, balancing;
  double kv_efficiency, attention_efficiency, latent_efficiency, attention_fill, latent_fill;
  double activation_passes, routing_passes;
  double scale_up_efficiency, nic_efficiency, exchange_efficiency, scale_up_round_us, nic_round_us;
  double nic_reduction_us, nic_exchange_us;
  double layer_us, expert_layer_us, latent_layer_us, state_layer_us, block_scale_us;
  double prefill_launch_us, eager_launch_us;
  double sequence_us, iteration_us, draft_us, stream_us, front_end_ms, pool_router_ms;
  double idle_power, busy_power, memory_power, compute_power;
  double memory_fraction, workspace_gb, collective_buffers_gb, pcie_buffers_gb, logit_bytes;
  double batch_tokens, prefill_first, admission_steps;
};

std::vector<Constant> declared_constants();

/// The constants and the name that a serving profile's file is read against.
const ModelSpec& profile_format();

/// From one value for each of `declared_constants`.
Constants constants_from(const std::vector<double>& values);

}  // namespace serving
}  // namespace isopleth
