#include "models/training/results/intervals.hpp"

namespace isopleth::training {

FeatureSpec declared_features() {
  // Stacks differ far more in their launches and their collectives than in their kernels.
  constexpr double software = 0.6;
  return {.shares = by_enumerator<Part, FeatureSpec::Feature>(
              {{Part::compute, {"compute", "computing"}},
               {Part::host, {"host", "waiting for the host", software}},
               {Part::tensor_parallel, {"tensor_parallel", "tensor-parallel traffic", software}},
               {Part::context_parallel, {"context_parallel", "context-parallel traffic", software}},
               {Part::expert_parallel, {"expert_parallel", "sending tokens to experts", software}},
               {Part::pipeline_bubble, {"pipeline_bubble", "the pipeline's bubble"}},
               {Part::pipeline_send, {"pipeline_send", "sends between stages", software}},
               {Part::data_parallel, {"data_parallel", "data-parallel traffic", software}},
               {Part::optimizer, {"optimizer", "the optimizer"}},
               {Part::overhead, {"overhead", "fixed costs and slow nodes"}},
               {Part::wan, {"wan", "the wide area", software}}}),
          .sizes = {{"gpus", "{} GPUs in an island"},
                    {"hidden", "a hidden size of {}"},
                    {"seq_len", "sequences of {} tokens"},
                    {"micro_batch", "a micro-batch of {}"}},
          .kinds = {{"architecture", "{} GPUs", 0.15},
                    {"precision", "{} arithmetic", 0.08},
                    {"llm", "a {} LLM", 0.1},
                    {"training", "{} training", 0.08}}};
}

std::vector<Quantity> declared_quantities() {
  return {{.name = "step_time",
           .measured_as = {"step_time_s", "tokens_per_s", "tokens_per_s_per_island",
                           "tokens_per_s_per_gpu", "mfu", "wall_days"},
           .per_error = 1.75,
           .per_distance = 1.3,
           .usual_error = 0.06}};
}

void describe_step(const Fleet& fleet, const StepTiming& timing, Features& features) {
  const IslandPlan& plan = fleet.plans()[timing.slowest];
  const Layout& layout = plan.layout;
  Times parts = timing.islands[timing.slowest];
  parts[Part::wan] = timing.wan_wait;
  parts[Part::overhead] += timing.straggler_wait;
  features.shares.assign(parts.parts.begin(), parts.parts.end());
  for (double& share : features.shares) share *= 1 / timing.step();
  features.sizes = {real(layout.fabric.gpus), real(plan.setup.llm.hidden), real(layout.seq_len),
                    real(layout.micro_batch)};
  features.kinds.resize(4);
  features.kinds[0] = plan.setup.gpu->architecture;
  features.kinds[1] = number_format_names.of(
      layout.precision == NumberFormat::fp16 ? NumberFormat::bf16 : layout.precision);
  features.kinds[2] = plan.setup.experts() > 0 ? "mixture-of-experts" : "dense";
  features.kinds[3] = fleet.trains_adapters() ? "LoRA" : "full";
}

void report_intervals(const Outputs& out, double factor, Outcome& outcome) {
  for (const IntervalKeys& interval : out.with_step) interval.spread(outcome, factor);
  // What is sent costs the same however long the run takes.
  const Dollars egress = outcome[out.egress_cost_usd];
  const Dollars rent = outcome[out.cost_usd] - egress;
  out.cost_interval.set(outcome, egress + rent / factor, egress + rent * factor);
}

}  // namespace isopleth::training
