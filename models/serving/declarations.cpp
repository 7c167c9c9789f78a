#include "models/serving/declarations.hpp"

#include "models/machine/nccl_reader.hpp"
#include "models/serving/deploy/benchmark_reader.hpp"
#include "models/serving/deploy/launch/launcher.hpp"
#include "models/serving/reasons.hpp"
#include "models/serving/recommend/planner.hpp"
#include "models/serving/trials.hpp"

namespace isopleth::serving {

namespace {

std::vector<BuyerLimit> buyer_limits() {
  return {
      {"latency", "Latency of each token", {"tpot_p99_ms", "tpot_mean_ms"}},
      {"budget", "Budget", {"cost_per_million_tokens_usd"}},
      {"first", "Latency of the first token", {"ttft_p99_ms", "ttft_mean_ms"}},
      {"power", "Power of the GPUs", {"gpus", "gpu_power_w"}, "gpus * gpu_power_w / 1000", "kW"}};
}

std::vector<Metric> memory_parts() {
  const auto part = [](const char* name, const char* meaning) {
    return Metric{.name = name, .meaning = meaning, .unit = "GB", .part_of = "memory_gb"};
  };
  return {part("weights_gb", "Weights on a GPU that decodes"),
          part("kv_cache_gb", "Room for the contexts of the requests under way"),
          part("reserved_gb", "The driver, activations, and what the engine leaves free")};
}

}  // namespace

ModelSpec outline() {
  ModelSpec spec = profile_format();
  spec.summary = "Throughput, latency, capacity and cost of serving an LLM";
  spec.version = 4;
  spec.fidelities = {{.name = "analytic", .typical_seconds = 1e-5},
                     {.name = "event", .typical_seconds = 5e-3}};
  spec.reasons = declared_reasons();
  spec.bottlenecks = bottleneck_names.list();
  spec.log_readers = {&nccl_reader(), &benchmark_reader()};
  spec.planner = &planner();
  spec.trials = &trial_rules();
  spec.launcher = &engine_launcher();
  spec.held_out_group = "Layout";
  spec.held_out_name = "layouts";
  spec.record_source = "trace";
  spec.limits = buyer_limits();
  spec.part_facts = memory_parts();
  spec.changes_over_time = {"load_curve", "autoscale", "gpu_mtbf"};
  spec.assumptions = {
      "In the closed form, percentiles and all that rests on the targets are estimates; check a "
      "choice with --fidelity event.",
      "Prices are assumptions unless you give them. Cost is for output tokens, with idle time "
      "billed; hosts, storage and staff are not counted."};
  return spec;
}

const Declarations& declarations() {
  static const Declarations all;
  return all;
}

}  // namespace isopleth::serving
