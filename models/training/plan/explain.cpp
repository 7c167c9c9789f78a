#include "models/training/plan/explain.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/text.hpp"
#include "models/training/cost/loss.hpp"
#include "models/training/cost/sharding.hpp"

namespace isopleth::training {
namespace {

/// The law of the loss reads several groups of parameters at once.
void note_loss(Explanation& result, const Sources& sources, const Point& point, const Setup& setup,
               Count replicas) {
  const Inputs& in = declarations().in;
  const auto outside = [](double value, double least, double most) {
    return value < least || value > most;
  };
  std::vector<std::string> beyond;
  const auto beyond_if = [&](bool condition, const char* what) {
    if (condition) beyond.emplace_back(what);
  };
  const Work work = in.work.read(point);
  const double tokens = work.tokens;
  const double batch = work.batch_tokens();
  beyond_if(outside(effective_parameters(setup), LossEvidence::fewest_parameters,
                    LossEvidence::most_parameters),
            "the LLM's size");
  beyond_if(outside(tokens, LossEvidence::fewest_tokens, LossEvidence::most_tokens), "tokens");
  beyond_if(outside(batch, LossEvidence::smallest_batch, LossEvidence::largest_batch), "the batch");
  if (replicas > 1) {
    const SyncSettings sync = in.sync.read(point);
    const WanSettings wan = in.wide_area.read(point);
    const bool is_local = sync.kind != Sync::every_step;
    beyond_if(is_local && replicas > LossEvidence::most_replicas, "the replicas");
    beyond_if(is_local && sync.inner_steps > LossEvidence::most_steps, "inner_steps");
    beyond_if(is_local && sources.sites(point) != nullptr, "unequal batches");
    beyond_if(wan.topology == Topology::gossip && wan.gossip_peers + 1 < replicas, "gossip");
    beyond_if(sync.bits < LossEvidence::fewest_bits, "sync_bits");
    beyond_if(
        sync.kind == Sync::streaming_diloco && sync.overlap_steps > LossEvidence::most_overlap,
        "overlap_steps");
  }
  result.caveat_if(!beyond.empty(), "loss",
                   "The predicted loss is outside the fitted range in {}; that bears on time and "
                   "cost only where plans are compared at equal loss.",
                   join_with_and(beyond));
  result.note_if(tokens < effective_parameters(setup),
                 "The loss is that of training from the start. If these few tokens fine-tune a "
                 "trained LLM, ignore it and token_overhead, and keep equal_loss=false.");
  const double best = best_batch_tokens(tokens, setup.constants);
  result.note_if(
      outside(batch, best / 2, 2 * best),
      "The batch has {} tokens; the loss is least with about {}, or a global_batch of {}.",
      readable_number(batch), readable_number(best),
      readable_number(std::ceil(best / real(work.seq_len))));
  const std::vector<std::string>& retired = sources.profile(point).retired();
  result.note_if(
      !retired.empty() && replicas > 1,
      "The profile's {} belong to an earlier law of the loss, and have no effect; calibrate "
      "with measured_loss to replace them.",
      join(retired, ", "));
}

void explain_adapters(Explanation& result, const Point& point, const Setup& setup) {
  const Inputs& in = declarations().in;
  in.work.explain_adapters(result);
  in.failures.explain_adapters(result, point);
  const double adapters = updated_parameters(setup, in.memory.read(point));
  result.note_if(true,
                 "LoRA trains {} parameters, {:.2g}% as many as the LLM has, beside each matrix of "
                 "the layers{}. Only "
                 "they have gradients and optimizer state. No loss is predicted for them.",
                 readable_number(adapters), 100 * adapters / setup.trained_parameters(),
                 setup.experts() > 0 ? " except routers and routed experts" : "");
  constexpr double few_steps = 100;
  const Work work = in.work.read(point);
  const double steps = work.tokens / work.batch_tokens();
  result.note_if(steps < few_steps,
                 "The run has only {:.3g} steps of {} tokens; a smaller global_batch makes more.",
                 steps, readable_number(work.batch_tokens()));
}

void note_gpu(Explanation& result, const Point& point, const Setup& setup) {
  HardwareParameters::note_gpu(result, setup);
  declarations().in.power.note_gpu(result, point, *setup.gpu);
}

void explain_sites(Explanation& result, const Sources& sources, const Point& point,
                   const SiteFile& file) {
  const Inputs& in = declarations().in;
  in.hardware.explain_with_sites(result);
  in.layout.explain_with_sites(result);
  in.work.explain_with_sites(result);
  in.wide_area.explain_with_sites(result);
  const std::vector<std::size_t> used = sources.sites_in_use(point);
  for (const std::size_t site : used) {
    note_gpu(result, point, sources.on_gpu({}, file.sites[site].gpu, point));
    if (file.sites[site].precision) in.layout.supersede_precision(result);
  }
  WideAreaParameters::note_links(result, file, used);
}

void explain_equal_islands(Explanation& result, const Point& point, const Setup& setup) {
  const Inputs& in = declarations().in;
  const Layout layout = in.read_layout(point, setup);
  in.layout.explain(result, point, layout);
  const Strategy strategy = in.layout.read_strategy(point, layout);
  result.note_if(
      sharding_in_effect(strategy, layout) != strategy.sharding,
      "A stage of one chunk accumulates whole gradients, so zero2 is the same as zero1 here.");
  result.caveat_if(strategy.schedule == Schedule::dualpipe, "schedule",
                   "No measured run uses DualPipe.");
  in.tuning.explain(result, layout, setup);
  in.pipeline.explain_split(result, setup, layout, in.layout.read_strategy(point, layout));
  in.hardware.explain(result, point, *setup.gpu, layout.fabric);
  in.power.explain(result, *setup.gpu);
  LayoutParameters::note_precision(result, layout, *setup.gpu);
  note_gpu(result, point, setup);
  if (!why_infeasible(layout, setup)) LayoutParameters::note(result, layout, setup);
}

}  // namespace

Explanation explain_point(const Sources& sources, const Point& point) {
  Explanation result;
  const std::optional<Setup> setup = sources.setup(point);
  if (!setup) return result;
  const Inputs& in = declarations().in;
  const SiteFile* sites = sources.sites(point);
  const Count islands =
      sites != nullptr ? std::ssize(sources.sites_in_use(point)) : in.wide_area.read(point).islands;
  const Count replicas = std::max<Count>(1, islands / in.wide_area.read(point).wan_pp);

  in.layout.explain_experts(result, setup->llm);
  in.tuning.explain_experts(result, *setup);
  in.work.explain(result, point);
  in.llm.explain(result, point, *setup, in.work.read(point).seq_len);
  in.pipeline.explain(result, *setup);
  in.wide_area.explain(result, point, islands, replicas);
  in.sync.explain(result, point, replicas);
  in.memory.explain(result, point, *setup, in.read_layout(point, *setup).recompute);
  if (in.memory.read(point).freezes_weights()) {
    explain_adapters(result, point, *setup);
  } else {
    note_loss(result, sources, point, *setup, replicas);
  }
  if (sites != nullptr) {
    explain_sites(result, sources, point, *sites);
  } else {
    explain_equal_islands(result, point, *setup);
  }
  return result;
}

}  // namespace isopleth::training
