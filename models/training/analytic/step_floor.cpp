#include "models/training/analytic/step_floor.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "models/training/cost/loss.hpp"

namespace isopleth::training {
namespace {

/// The whole model adds the same times in another order, which rounds differently.
constexpr double rounding_allowance = 1e-9;
/// A metric beyond float32 fails its cell even in a losing candidate, which must then be seen.
/// Under this many seconds or dollars, a plan would have to be 10^26 times worse than its floor.
constexpr double far_from_overflow = 1e12;

/// The least that one micro-batch takes of the slowest stage: what it takes of a mean one.
Seconds least_stage_time(const IslandPlan& plan, const LayerTimes& layers) {
  Times certain = layers.all;
  // A schedule that pairs passes may hide dispatch, and the waits for the host change with it.
  if (plan.layout.ep > 1) certain[Part::expert_parallel] = certain[Part::host] = 0;
  const Seconds head = plan.kernels.head.gpu.forward + plan.kernels.head.gpu.backward;
  const Seconds sends = 2 * layers.send * (1 - plan.setup.constants.send_overlap);
  return ((certain.total() + head) / real(plan.layout.stages()) + sends) * (1 + layers.slowdown);
}

}  // namespace

std::optional<StepFloor> StepFloor::for_goal(MetricKey metric, bool maximize) {
  const Outputs& out = declarations().out;
  for (const auto& [key, goal] : {std::pair{out.step_time_s, Goal::step},
                                  {out.wall_days, Goal::days},
                                  {out.cost_usd, Goal::cost},
                                  {out.tokens_per_s, Goal::tokens},
                                  {out.tokens_per_s_per_island, Goal::tokens_per_island},
                                  {out.tokens_per_s_per_gpu, Goal::tokens_per_gpu},
                                  {out.mfu, Goal::mfu}}) {
    const StepFloor floor(goal);
    if (key.index == metric.index && floor.is_rate() == maximize) return floor;
  }
  return std::nullopt;
}

bool StepFloor::let_vary(std::size_t parameter) {
  static constexpr auto only_add_time = std::to_array<std::string_view>(
      {"vpp", "schedule", "sharding", "shard_group", "gpu_memory", "jitter", "wan_bandwidth",
       "wan_round_trip", "wan_streams", "topology", "gossip_peers", "group_size", "wan_price",
       "egress_price", "sync", "inner_steps", "fragments", "overlap_steps", "sync_bits"});
  const std::string& name = declarations().spec.parameters[parameter].name;
  if (name != "global_batch") return std::ranges::count(only_add_time, name) > 0;
  batch_varies_ = true;
  return goal_ != Goal::step;
}

/// A poor batch wastes tokens even in synchronous training, and averaging only wastes more.
double StepFloor::least_tokens(const Work& work, const IslandPlan& plan) {
  if (batch_varies_ || !work.equal_loss || plan.layout.memory.freezes_weights()) return work.tokens;
  if (work.tokens != tokens_ || work.batch_tokens() != batch_tokens_) {
    tokens_ = work.tokens;
    batch_tokens_ = work.batch_tokens();
    token_overhead_ =
        predict_loss(plan.setup, {.tokens = tokens_, .batch_tokens = batch_tokens_}).token_overhead;
  }
  return work.tokens * (1 + token_overhead_);
}

double StepFloor::best(const Point& point, const IslandPlan& plan, const LayerTimes& layers) {
  const Layout& layout = plan.layout;
  // Redoing some layers whole takes the place of other recomputation, and so might save time.
  if (layout.memory.recompute_layers > 0 && redoes_parts(layout)) return no_value;

  const double islands = real(in_->wide_area.read(point).islands);
  const double gpus = islands * real(layout.fabric.gpus);
  if (const Reliability reliability =
          in_->failures.read(point, gpus, layout.memory.freezes_weights());
      reliability != reliability_) {
    reliability_ = reliability;
    lost_ = interruptions(reliability);
  }
  const double tokens_at_once =
      islands * real(plan.dp * layout.micro_batch) * real(layout.seq_len) / real(layout.wan_pp);
  const Seconds each_token =
      (1 - rounding_allowance) * least_stage_time(plan, layers) / tokens_at_once;
  const Work work = in_->work.read(point);
  const Seconds run = least_tokens(work, plan) * each_token * lost_.wall_clock;
  const Dollars rent = run * (1 / hour) * islands * real(plan.rented_gpus) *
                       in_->hardware.gpu_hour_price(point, *plan.setup.gpu, layout.fabric, false);
  if (!(run + rent < far_from_overflow)) return no_value;

  switch (goal_) {
    case Goal::step:
      return work.batch_tokens() * each_token;
    case Goal::days:
      return run * (1 / day);
    case Goal::cost:
      return rent;
    case Goal::tokens:
      return 1 / each_token;
    case Goal::tokens_per_island:
      return 1 / (each_token * islands);
    case Goal::tokens_per_gpu:
      return 1 / (each_token * gpus);
    case Goal::mfu:
      break;
  }
  return plan.model_flops_per_token / (each_token * gpus * plan.setup.gpu->peak(layout.precision));
}

}  // namespace isopleth::training
