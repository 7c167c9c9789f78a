// From torchtitan's `JobConfig`, `ParallelDims` and each model's `parallelize.py`, and from the
// schedules that it takes from PyTorch.
#include "models/training/deploy/limits.hpp"
#include "models/training/deploy/torchtitan_flavors.hpp"

namespace isopleth::training {
namespace {

Refusal torchtitan_layout_limit(const Layout& layout, const Setup& setup) {
  const MemoryOptions& memory = layout.memory;
  const Tuning& tuning = layout.tuning;
  const TorchtitanModel& model = torchtitan_model_of(setup.llm);
  const NumberFormat precision = layout.precision;
  const bool has_tp = layout.tp > 1;
  const bool uses_deepep = layout.ep > 1 && layout.dispatcher() == Dispatcher::deepep;
  const auto copies_kv_heads = [&](const BlockGroup& group) {
    return group.shape.kv_heads % layout.tp != 0;
  };
  return first_passed({
      {layout.pp > 1 && !model.has_pipeline, Infeasible::framework_layout,
       "has no pp for this family of LLM"},
      {layout.cp > 1 && !model.has_context, Infeasible::framework_layout,
       "has no cp for this family of LLM"},
      {layout.seq_len % (2 * layout.tp * layout.cp) != 0, Infeasible::framework_layout,
       "needs 2 * tp * cp to divide seq_len"},
      {has_tp && !layout.sequence_parallel, Infeasible::framework_layout,
       "has no sequence_parallel=false"},
      {has_tp && std::ranges::any_of(setup.summary.groups, copies_kv_heads),
       Infeasible::framework_layout, "needs tp to divide the KV heads"},
      {setup.experts() > 0 && layout.expert_tp() != layout.tp &&
           (layout.ep == 1 || layout.expert_tp() != 1),
       Infeasible::framework_layout, "needs etp to be tp, or 1 where ep > 1"},
      {setup.layer_list.drafts > 0, Infeasible::framework_layout, "has no mtp_layers"},
      {precision != NumberFormat::bf16 && precision != NumberFormat::fp8 &&
           precision != NumberFormat::mxfp8,
       Infeasible::framework_precision, "has no precision=fp16, mxfp4 or nvfp4"},
      {layout.replicas().ranks == 1 && layout.fabric.gpus > 1, Infeasible::framework_precision,
       "trains in 32 bits where tp * pp takes all the GPUs; leave dp * cp at least 2"},
      {has_tp && precision == NumberFormat::fp8 && !model.has_float8_tp,
       Infeasible::framework_precision, "has no precision=fp8 with tp > 1 for this family of LLM"},
      {has_tp && precision == NumberFormat::mxfp8 && tuning.compile,
       Infeasible::framework_precision, "has no precision=mxfp8 with both compile and tp > 1"},
      {memory.freezes_weights(), Infeasible::framework_optimizer, "has no LoRA, so no lora_rank"},
      {memory.optimizer != Optimizer::adam, Infeasible::framework_optimizer,
       "has no optimizer=adam_bf16 or muon"},
      {memory.gradient_dtype != GradientType::fp32, Infeasible::framework_optimizer,
       "has no gradient_dtype=bf16"},
      {layout.recompute == Recompute::selective, Infeasible::framework_recompute,
       "has no recompute=selective; its selective checkpointing is recompute=per_op"},
      {memory.modules != Modules::none, Infeasible::framework_recompute,
       "has no recompute_modules"},
      {layout.recompute == Recompute::per_op && memory.recompute_layers > 0,
       Infeasible::framework_recompute, "takes recompute_layers without recompute=per_op"},
      {memory.offload_layers > 0, Infeasible::framework_recompute, "has no offload_layers"},
      {!layout.flash_attention, Infeasible::framework_tuning, "has no flash_attention=false"},
      {tuning.graph_capture != GraphCapture::none, Infeasible::framework_tuning,
       "has no graph_capture"},
      {tuning.compile && !model.compiles, Infeasible::framework_tuning,
       "has no compile for this family of LLM"},
      {has_tp && tuning.async_tp && !tuning.compile, Infeasible::framework_tuning,
       "needs compile for async_tp"},
      {setup.experts() > 0 && tuning.fused_experts, Infeasible::framework_tuning,
       "has no fused_experts"},
      {layout.ep > 1 && tuning.overlap_dispatch, Infeasible::framework_tuning,
       "has overlap_dispatch only in DualPipeV, which is not modelled"},
      {layout.ep > 1 && layout.dispatcher() == Dispatcher::hybridep, Infeasible::framework_tuning,
       "has no dispatcher=hybridep"},
      {uses_deepep && (!model.has_deepep || layout.expert_tp() > 1), Infeasible::framework_tuning,
       "has dispatcher=deepep only for DeepSeek and Llama 4, with etp=1"},
  });
}

Refusal torchtitan_strategy_limit(const Strategy& strategy, const Layout& layout,
                                  const Setup& setup) {
  const Count redone = layout.recompute == Recompute::none ? layout.memory.recompute_layers : 0;
  return first_passed({
      {redone > 0 && setup.layers() % (layout.pp * strategy.chunks * redone) != 0,
       Infeasible::framework_recompute,
       "recomputes every nth layer, so recompute_layers must divide the layers of a chunk"},
      {strategy.is_two_way(), Infeasible::framework_schedule,
       "has no schedule=dualpipe, only DualPipeV, which is not modelled"},
      {layout.pp == 1 &&
           (strategy.schedule == Schedule::gpipe || strategy.schedule == Schedule::zero_bubble),
       Infeasible::framework_schedule, "needs pp > 1 for schedule=gpipe or zero_bubble"},
      {strategy.schedule == Schedule::zero_bubble && layout.tuning.compile,
       Infeasible::framework_schedule, "has no schedule=zero_bubble with compile"},
      {strategy.sharding == Sharding::zero1, Infeasible::framework_sharding,
       "has no sharding=zero1; the nearest is zero2"},
      {strategy.sharding == Sharding::ddp && layout.tp * layout.cp * layout.pp * layout.ep > 1,
       Infeasible::framework_sharding, "has sharding=ddp only without tp, cp, pp and ep"},
      {strategy.sharding == Sharding::hsdp &&
           (strategy.shard_group == 1 || strategy.shard_group % layout.cp != 0),
       Infeasible::framework_sharding, "needs a shard_group above 1 that cp divides"},
      {layout.ep > 1 && strategy.shard_group * layout.tp % (layout.ep * layout.expert_tp()) != 0,
       Infeasible::framework_sharding, "needs ep * etp to divide shard_group * tp"},
  });
}

Refusal torchtitan_batch_limit(Count micro_batches, const Strategy& strategy,
                               const Layout& layout) {
  const bool goes_in_rounds = strategy.chunks > 1 || strategy.schedule == Schedule::zero_bubble;
  const Count rounds = std::max<Count>(1, micro_batches / layout.pp);
  return first_passed({
      {micro_batches < layout.pp, Infeasible::framework_batch,
       "needs a micro-batch for each of the pp stages"},
      {goes_in_rounds && micro_batches % rounds != 0, Infeasible::framework_batch,
       "needs micro-batches that go into equal rounds, such as a multiple of pp"},
  });
}

}  // namespace

const FrameworkLimits torchtitan_limits = {
    torchtitan_layout_limit,
    torchtitan_strategy_limit,
    torchtitan_batch_limit,
    {true, Infeasible::framework_islands,
     "trains on one island; several islands, DiLoCo and sites need TorchFT, which is not covered"}};

}  // namespace isopleth::training
