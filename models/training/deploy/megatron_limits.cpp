// From Megatron-LM's `validate_args`, `TransformerConfig`, its schedules and its FSDP adapter.
#include "models/training/deploy/limits.hpp"

namespace isopleth::training {
namespace {

bool has_biased_experts(const Llm& llm) {
  const auto is_biased = [](const Block& block) {
    const auto* ffn = std::get_if<ExpertFfn>(&block);
    return ffn != nullptr && ffn->expert.bias;
  };
  return std::ranges::any_of(llm.layers.back(), is_biased);
}

Refusal megatron_layout_limit(const Layout& layout, const Setup& setup) {
  const MemoryOptions& memory = layout.memory;
  const Tuning& tuning = layout.tuning;
  const bool has_experts = setup.experts() > 0;
  const bool redoes_layers = layout.recompute == Recompute::full || memory.recompute_layers > 0;
  const bool redoes_parts =
      layout.recompute == Recompute::selective || memory.modules != Modules::none;
  const bool redoes_experts = has_experts && has(memory.modules, Module::moe);
  const bool offloads = memory.offload_layers > 0;
  const bool overlaps = layout.ep > 1 && tuning.overlap_dispatch;
  const bool has_partial_graphs = tuning.graph_capture == GraphCapture::partial;
  const bool has_fixed_shapes =
      tuning.fused_experts && layout.ep > 1 && tuning.dispatcher == Dispatcher::hybridep;
  return first_passed({
      {layout.cp > 1 && layout.seq_len % (2 * layout.cp) != 0, Infeasible::framework_layout,
       "needs 2 * cp to divide seq_len"},
      {layout.sequence_parallel && layout.seq_len % (layout.tp * layout.cp) != 0,
       Infeasible::framework_layout, "needs tp * cp to divide seq_len under sequence_parallel"},
      {layout.cp > 1 && !layout.flash_attention, Infeasible::framework_layout,
       "has no cp without flash_attention"},
      {has_experts && layout.tp > 1 && !layout.sequence_parallel, Infeasible::framework_layout,
       "needs sequence_parallel where tp > 1 and the LLM has experts"},
      {has_experts && layout.expert_tp() > 1 && has_biased_experts(setup.llm),
       Infeasible::framework_layout, "needs etp=1 for experts with biases"},
      {layout.precision == NumberFormat::mxfp4, Infeasible::framework_precision,
       "has no precision=mxfp4"},
      {memory.freezes_weights(), Infeasible::framework_optimizer, "has no LoRA, so no lora_rank"},
      {layout.recompute == Recompute::per_op, Infeasible::framework_recompute,
       "has no recompute=per_op"},
      {redoes_layers && redoes_parts, Infeasible::framework_recompute,
       "takes recompute_layers without recompute=selective or recompute_modules"},
      {offloads && (layout.pp > 1 || redoes_layers || redoes_parts || has_partial_graphs),
       Infeasible::framework_recompute,
       "takes offload_layers without pp, recomputation or graph_capture=partial"},
      {memory.offload_layers >= setup.layers(), Infeasible::framework_recompute,
       "needs fewer offload_layers than layers"},
      {tuning.compile, Infeasible::framework_tuning, "has no compile=true"},
      {overlaps && (redoes_layers || redoes_experts || setup.layer_list.drafts > 1),
       Infeasible::framework_tuning,
       "takes overlap_dispatch only without recomputing whole layers or moe, and with at most one "
       "of mtp_layers"},
      {has_partial_graphs && (redoes_layers || redoes_experts), Infeasible::framework_tuning,
       "takes graph_capture=partial only without recomputing whole layers or moe"},
      {has_experts && tuning.graph_capture == GraphCapture::full && !has_fixed_shapes,
       Infeasible::framework_tuning,
       "needs dispatcher=hybridep and fused_experts for graph_capture=full with experts"},
  });
}

Refusal megatron_strategy_limit(const Strategy& strategy, const Layout& layout,
                                const Setup& setup) {
  const bool needs_fsdp = strategy.sharding > Sharding::zero1;
  const Optimizer optimizer = layout.memory.optimizer;
  return first_passed({
      {strategy.schedule == Schedule::gpipe, Infeasible::framework_schedule,
       "has no schedule=gpipe"},
      {strategy.schedule == Schedule::zero_bubble, Infeasible::framework_schedule,
       "has no schedule=zero_bubble"},
      {strategy.is_two_way(), Infeasible::framework_schedule, "has no schedule=dualpipe"},
      {layout.ep > 1 && layout.tuning.overlap_dispatch && layout.pp > 1 && strategy.chunks == 1,
       Infeasible::framework_schedule, "needs vpp > 1 for overlap_dispatch in a pipeline"},
      {needs_fsdp && layout.pp > 1, Infeasible::framework_sharding,
       "has no sharding=zero2, zero3 or hsdp with pp > 1"},
      {needs_fsdp && optimizer == Optimizer::muon, Infeasible::framework_sharding,
       "has no sharding=zero2, zero3 or hsdp with optimizer=muon"},
      {strategy.sharding == Sharding::ddp && optimizer == Optimizer::adam_bf16,
       Infeasible::framework_sharding, "has no sharding=ddp with optimizer=adam_bf16"},
      {strategy.sharding == Sharding::hsdp && setup.experts() > 0 &&
           strategy.shard_group * layout.tp % (layout.ep * layout.expert_tp()) != 0,
       Infeasible::framework_sharding, "needs ep * etp to divide shard_group * tp"},
  });
}

Refusal megatron_batch_limit(Count micro_batches, const Strategy& strategy, const Layout& layout) {
  return first_passed(
      {{strategy.chunks > 1 && micro_batches % layout.pp != 0, Infeasible::framework_batch,
        "needs pp to divide the micro-batches of an interleaved schedule"}});
}

}  // namespace

const FrameworkLimits megatron_limits = {
    megatron_layout_limit,
    megatron_strategy_limit,
    megatron_batch_limit,
    {true, Infeasible::framework_islands, "trains on one island, with no DiLoCo, wan_pp or sites"}};

}  // namespace isopleth::training
