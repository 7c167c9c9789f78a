#include "models/serving/declarations.hpp"

#include "models/machine/nccl_reader.hpp"
#include "models/serving/deploy/benchmark_reader.hpp"
#include "models/serving/deploy/launch/launcher.hpp"
#include "models/serving/reasons.hpp"
#include "models/serving/recommend/planner.hpp"
#include "models/serving/trials.hpp"

namespace isopleth::serving {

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
