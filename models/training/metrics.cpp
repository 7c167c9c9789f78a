#include "models/training/metrics.hpp"

namespace isopleth::training {
namespace {

void declare_results(ModelSpec& spec, Outputs& out) {
  const auto headline = [&](const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .headline = true});
  };
  out.step_time_s =
      headline("step_time_s", "s", "One optimizer step, as the mean over a synchronisation round");
  out.tokens_per_s = headline("tokens_per_s", "tokens/s", "Throughput while the run is up");
  out.tokens_per_s_per_island =
      headline("tokens_per_s_per_island", "tokens/s", "The same for a mean island");
  out.tokens_per_s_per_gpu =
      headline("tokens_per_s_per_gpu", "tokens/s", "The same for a mean GPU");
  out.mfu =
      headline("mfu", "", "Model FLOPs (causal, no recomputation) over the peak at this precision");
  out.memory_gb = headline("memory_gb", "GB", "Peak of the tensors on the fullest GPU");
  out.wall_days = headline("wall_days", "d", "Length of the whole run");
  out.cost_usd = headline("cost_usd", "USD", "Cost of the whole run");
  spec.set_purpose(out.tokens_per_s, Purpose::throughput);
  spec.set_purpose(out.wall_days, Purpose::time);
  spec.set_purpose(out.cost_usd, Purpose::cost);
  out.sync_time_s = headline("sync_time_s", "s", "One whole wide-area exchange, hidden or not");
  out.wan_exposed_fraction =
      headline("wan_exposed_fraction", "", "Share of the time spent waiting for the wide area");
  out.loss = headline("loss", "nats", "Loss at the end of the run");
  out.token_overhead =
      headline("token_overhead", "",
               "Share of tokens to add, to match synchronous training at the best batch");
  out.loss_penalty = headline("loss_penalty", "nats",
                              "The loss that averaging among replicas adds, on the tokens given");
  out.power_mw = headline("power_mw", "MW", "Drawn from the grid by all islands, at full load");
  out.energy_mwh = headline("energy_mwh", "MWh", "That power over the whole run");
  spec.metrics[out.loss.index].noise = 0.1;
  out.island_power_mw =
      spec.add_metric({"island_power_mw", "Drawn by the island that draws most", "MW"});
  out.trained_tokens = spec.add_metric(
      {"trained_tokens", "The tokens given, with the overhead under equal_loss", "tokens"});
  out.device_memory_gb =
      spec.add_metric({"device_memory_gb", "memory_gb and memory_overhead_gb together", "GB"});
  out.memory_overhead_gb =
      spec.add_metric({"memory_overhead_gb", "Taken from that GPU beyond its tensors", "GB"});
  out.memory_fill = spec.add_metric(
      {"memory_fill", "device_memory_gb over what the driver offers; a plan fits up to 1"});
  out.weights_gb = spec.add_metric(
      {"weights_gb", "Weights on a GPU of the heaviest stage, which need not be the fullest",
       "GB"});
  out.failures = spec.add_metric({"failures", "Failures expected in the whole run"});
  out.useful_fraction = spec.add_metric(
      {"useful_fraction", "Share of the run not lost to checkpoints, restarts and redone work"});
  out.checkpoint_interval_s =
      spec.add_metric({"checkpoint_interval_s", "Work between checkpoints", "s"});
  out.egress_gb = spec.add_metric({"egress_gb", "Sent over the wide area in the whole run", "GB"});
  out.gpus = spec.add_metric({"gpus", "GPUs over all islands"});
  out.dp = spec.add_metric({"dp", "Data-parallel ranks in the slowest island"});
  out.micro_batches =
      spec.add_metric({"micro_batches", "Micro-batches through each pipeline in a step"});
}

void declare_breakdowns(ModelSpec& spec, Outputs& out) {
  spec.bottlenecks = part_names.list();
  const auto step_part = [&](Part part, const char* meaning) {
    out.parts.at(static_cast<std::size_t>(part)) =
        spec.add_metric({.name = std::string(part_names.of(part)) + "_s",
                         .meaning = meaning,
                         .unit = "s",
                         .part_of = "step_time_s"});
  };
  step_part(Part::compute, "Forward, backward and recomputation");
  step_part(Part::host, "Waiting for the host to launch kernels, or for offloaded activations");
  step_part(Part::tensor_parallel, "Exposed tensor-parallel collectives");
  step_part(Part::context_parallel, "Exposed exchange of keys and values");
  step_part(Part::expert_parallel, "Exposed dispatch of tokens to experts");
  step_part(Part::pipeline_bubble,
            "Idle while the pipeline fills, drains or waits for its slowest stage");
  step_part(Part::pipeline_send, "Exposed sends between stages");
  step_part(Part::data_parallel, "Exposed exchange of gradients and weights in the island");
  step_part(Part::optimizer, "The weight update");
  step_part(Part::overhead, "Fixed cost of a step, and waiting for slow nodes");
  step_part(Part::wan, "Exposed wide-area exchange");

  const auto memory_part = [&](const char* name, const char* meaning,
                               const char* whole = "memory_gb") {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = "GB", .part_of = whole});
  };
  out.held_weights_gb = memory_part("held_weights_gb", "Weights, with the layers gathered for use");
  out.gradients_gb = memory_part("gradients_gb", "Gradients");
  out.optimizer_gb = memory_part("optimizer_gb", "Master weights and the optimizer's moments");
  out.activations_gb = memory_part("activations_gb", "Activations kept for backward");
  out.logits_gb = memory_part("logits_gb", "Logits and their loss");
  out.workspace_gb = memory_part("workspace_gb", "Buffers of the runtime");
  out.context_gb =
      memory_part("context_gb", "The CUDA context and its kernels", "memory_overhead_gb");
  out.communication_gb =
      memory_part("communication_gb", "Buffers of the collectives", "memory_overhead_gb");
  out.fragmentation_gb = memory_part(
      "fragmentation_gb", "Reserved by the allocator, and not in use", "memory_overhead_gb");

  out.gpu_cost_usd = spec.add_metric({.name = "gpu_cost_usd",
                                      .meaning = "Rent of the GPUs",
                                      .unit = "USD",
                                      .part_of = "cost_usd"});
  out.egress_cost_usd = spec.add_metric({.name = "egress_cost_usd",
                                         .meaning = "Charges for data sent",
                                         .unit = "USD",
                                         .part_of = "cost_usd"});
  out.wan_cost_usd = spec.add_metric({.name = "wan_cost_usd",
                                      .meaning = "Rent of the wide-area links",
                                      .unit = "USD",
                                      .part_of = "cost_usd"});
}

}  // namespace

Outputs declare_metrics(ModelSpec& spec) {
  Outputs out{};
  declare_results(spec, out);
  declare_breakdowns(spec, out);
  for (const MetricKey metric : {out.step_time_s, out.wall_days})
    out.with_step.push_back(declare_interval(spec, metric, true));
  for (const MetricKey metric : {out.tokens_per_s, out.tokens_per_s_per_gpu, out.mfu})
    out.with_step.push_back(declare_interval(spec, metric, false));
  out.cost_interval = declare_interval(spec, out.cost_usd, true);
  return out;
}

}  // namespace isopleth::training
