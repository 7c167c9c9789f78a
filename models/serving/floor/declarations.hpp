// The parameters and metrics of `floor`.
#pragma once

#include <vector>

#include "models/serving/floor/resources.hpp"
#include "models/serving/floor/triage.hpp"
#include "models/serving/parameters/setup.hpp"

namespace isopleth::serving {

/// Those of `serving`, as far as they apply to one step.
inline std::vector<Reason> floor_reasons() {
  std::vector<Reason> reasons = declared_reasons();
  reasons.resize(static_cast<std::size_t>(Infeasible::kv_capacity));
  reasons.push_back({"kv_capacity", "the KV cache does not hold this many requests", "requests"});
  return reasons;
}

struct FloorDeclarations {
  ModelSpec spec{
      .name = "floor",
      .summary =
          "The least time that a decode step can take, and the order in which its walls bind",
      .version = 4,
      .fidelities = {{.name = "analytic", .typical_seconds = 1e-6}},
      .reasons = floor_reasons(),
      .bottlenecks = wall_names.list(),
      .commands = {&triage_command()},
      .assumptions = {"Floors use the datasheet's rates in full, and even routing. From the "
                      "profile they take only "
                      "the latency of a message and the memory reserve."}};
  SetupParameters in{spec};
  ParameterGroup load{spec, "Load"};
  Key<Count> context_len = load.add_count(load_stage, most_tokens,
                                          {.name = "context_len",
                                           .meaning = "Tokens that each request has so far",
                                           .fallback = "4096",
                                           .is_circumstance = true});
  Key<Count> concurrency = load.add_count(
      load_stage, most_requests,
      {.name = "concurrency", .meaning = "Requests decoding on one replica", .fallback = "1"});

  MetricKey headline(const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .headline = true});
  }
  MetricKey detail(const char* name, const char* unit, const char* meaning,
                   const char* part_of = "") {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .part_of = part_of});
  }

  MetricKey floor_max =
      headline("floor_max_ms", "ms", "The optimistic floor: resources overlap perfectly");
  MetricKey floor_sum =
      headline("floor_sum_ms", "ms", "The pessimistic floor: resources never overlap");
  MetricKey max_concurrency =
      headline("max_concurrency", "", "Requests of this context that a replica's KV cache holds");
  MetricKey ridge = headline("ridge_flop_per_byte", "FLOP/B",
                             "The GPU's peak for these weights over its memory bandwidth");
  MetricKey hbm_bytes = headline("hbm_bytes", "B", "Read from one GPU's memory in a step");
  MetricKey flops = headline("flops", "FLOP", "Computed by one GPU in a step");
  MetricKey network_bytes = headline("network_bytes", "B", "Sent by one GPU in a step");
  MetricKey messages =
      headline("network_messages", "", "Messages in a step that wait for one another");
  MetricKey kv_bytes =
      headline("kv_capacity_bytes", "B", "KV cache that the requests take on one GPU");
  MetricKey kv_budget = detail("kv_budget_bytes", "B", "KV cache that one GPU has room for");
  MetricKey weight_reads =
      detail("weight_read_bytes", "B", "Weights, of experts those touched", "hbm_bytes");
  MetricKey kv_reads = detail("kv_read_bytes", "B", "KV cache and recurrent state", "hbm_bytes");
  std::vector<MetricKey> times = by_enumerator<Wall, MetricKey>(
      {{hbm_wall, detail("hbm_ms", "ms", "Reading memory", "floor_sum_ms")},
       {compute_wall, detail("compute_ms", "ms", "Arithmetic", "floor_sum_ms")},
       {bandwidth_wall, detail("network_bandwidth_ms", "ms", "Sending bytes", "floor_sum_ms")},
       {message_wall, detail("network_latency_ms", "ms", "Waiting for messages", "floor_sum_ms")}});
  MetricKey gpus = detail("gpus", "", "GPUs of one replica");
  MetricKey nodes = detail("nodes", "", "Nodes or racks that they span");
  MetricKey throughput =
      detail("max_output_tokens_per_s", "tokens/s", "Of one replica, at the optimistic floor");
  MetricKey cost = detail("min_cost_per_million_tokens_usd", "USD",
                          "At that rate, with any GPUs that the replica leaves idle");
  MetricKey expected =
      detail("expected_step_ms", "ms", "The step at the profile's efficiencies and overheads");
  MetricKey expected_overhead = detail("expected_overhead_ms", "ms",
                                       "Its small kernels and host time, which no floor counts");
  MetricKey expected_network = detail("expected_network_ms", "ms", "Its collectives");
  MetricKey expected_draft = detail("expected_draft_ms", "ms", "Its passes of the draft");
  MetricKey expected_eager =
      detail("expected_eager_ms", "ms", "The same step without a CUDA graph");
  MetricKey tokens_per_step =
      detail("tokens_per_step", "", "What a step gives each request, accepted drafts included");

  FloorDeclarations() {
    spec.set_purpose(floor_max, Purpose::time);
    spec.set_purpose(throughput, Purpose::throughput);
    spec.set_purpose(cost, Purpose::cost);
  }
};

}  // namespace isopleth::serving
