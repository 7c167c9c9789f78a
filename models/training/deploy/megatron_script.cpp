#include "models/training/deploy/megatron_script.hpp"

#include "models/training/cost/activations.hpp"
#include "models/training/deploy/megatron_arguments.hpp"
#include "models/training/deploy/megatron_llm.hpp"
#include "models/training/deploy/megatron_stages.hpp"

namespace isopleth::training {
namespace {

void add_megatron_stages(const PlannedJob& job, Flags& flags) {
  const IslandPlan& plan = job.plan();
  const Count drafts = plan.setup.layer_list.drafts;
  if (drafts > 0) flags.add("mtp-num-layers", drafts);
  if (plan.layout.pp == 1) return;
  const std::vector<Count> chunks = job.chunks();
  if (drafts > 0 || std::ranges::min(chunks) != std::ranges::max(chunks)) {
    flags.add("pipeline-model-parallel-layout", megatron_layout(chunks, drafts));
  } else if (plan.strategy.chunks > 1) {
    flags.add("num-virtual-stages-per-pipeline-rank", plan.strategy.chunks);
  }
}

void add_megatron_sharding(const IslandPlan& plan, Flags& flags) {
  const Sharding sharding = plan.strategy.sharding;
  flags.add_if(true, "--overlap-grad-reduce");
  flags.add_if(sharding != Sharding::ddp, "--use-distributed-optimizer --overlap-param-gather");
  if (sharding <= Sharding::zero1) return;
  flags.add_if(true,
               "--use-megatron-fsdp --ckpt-format fsdp_dtensor --no-gradient-accumulation-fusion");
  flags.add(
      "data-parallel-sharding-strategy",
      std::ranges::find(megatron_shardings, sharding_names.of(sharding), &Synonym::ours)->theirs);
  if (sharding == Sharding::hsdp) {
    flags.add("num-distributed-optimizer-instances",
              plan.layout.replicas().ranks / plan.strategy.shard_group);
  }
}

void add_megatron_recomputation(const IslandPlan& plan, Flags& flags) {
  const Layout& layout = plan.layout;
  const MemoryOptions& memory = layout.memory;
  if (memory.offload_layers > 0) flags.add("cpu-offloading-num-layers", memory.offload_layers);
  if (layout.recompute == Recompute::full || memory.recompute_layers > 0) {
    const bool is_all = layout.recompute == Recompute::full;
    flags.add("recompute-granularity", "full");
    flags.add("recompute-method", is_all ? "uniform" : "block");
    flags.add("recompute-num-layers", is_all ? 1 : memory.recompute_layers);
    return;
  }
  std::vector<std::string> modules;
  for (std::size_t i = 0; i < module_names.size(); ++i) {
    const auto module = static_cast<Module>(i);
    const auto has_it = [&](const BlockGroup& group) { return has_module(group.shape, module); };
    // Megatron-LM refuses some modules for an LLM that lacks them.
    if ((has(memory.modules, module) && std::ranges::any_of(plan.setup.summary.groups, has_it)) ||
        (module == Module::core_attn && layout.recompute == Recompute::selective))
      modules.emplace_back(module_names.of(module));
  }
  if (modules.empty()) return;
  flags.add("recompute-granularity", "selective");
  flags.add("recompute-modules", modules);
}

void add_megatron_formats(const IslandPlan& plan, Flags& flags) {
  const NumberFormat precision = plan.layout.precision;
  const MemoryOptions& memory = plan.layout.memory;
  const bool is_half = precision == NumberFormat::fp16;
  const bool has_wide_gradients = memory.gradient_dtype == GradientType::fp32;
  flags.add_if(true, is_half ? "--fp16" : "--bf16");
  flags.add_if(is_half && has_wide_gradients, "--accumulate-allreduce-grads-in-fp32");
  flags.add_if(!is_half && !has_wide_gradients, "--grad-reduce-in-bf16");
  flags.add_if(precision == NumberFormat::fp8, "--fp8-format hybrid --fp8-recipe tensorwise");
  flags.add_if(precision == NumberFormat::mxfp8, "--fp8-format e4m3 --fp8-recipe mxfp8");
  flags.add_if(precision == NumberFormat::nvfp4, "--fp4-format e2m1");
  if (plan.strategy.sharding != Sharding::ddp && memory.optimizer != Optimizer::muon) {
    flags.add_if(precision == NumberFormat::fp8, "--fp8-param-gather");
    flags.add_if(precision == NumberFormat::mxfp8,
                 "--fp8-param-gather --reuse-grad-buf-for-mxfp8-param-ag");
    flags.add_if(precision == NumberFormat::nvfp4, "--fp4-param-gather");
  }
  flags.add("optimizer", memory.optimizer == Optimizer::muon ? "muon" : "adam");
  flags.add_if(memory.optimizer == Optimizer::adam_bf16,
               "--use-precision-aware-optimizer --exp-avg-dtype bf16 --exp-avg-sq-dtype bf16");
}

void add_megatron_experts(const Layout& layout, Flags& flags) {
  flags.add("expert-model-parallel-size", layout.ep);
  flags.add("expert-tensor-parallel-size", layout.expert_tp());
  flags.add_if(true, "--moe-grouped-gemm --moe-permute-fusion");
  const bool is_flexible = layout.ep > 1 && layout.dispatcher() != Dispatcher::alltoall;
  flags.add("moe-token-dispatcher-type", is_flexible ? "flex" : "alltoall");
  if (is_flexible) {
    flags.add("moe-flex-dispatcher-backend", dispatcher_names.of(layout.dispatcher()));
    flags.add("moe-router-dtype", "fp32");
  }
  flags.add_if(layout.ep > 1 && layout.tuning.overlap_dispatch,
               "--overlap-moe-expert-parallel-comm");
  flags.add_if(layout.tuning.fused_experts, "--use-transformer-engine-op-fuser");
  flags.add_if(layout.routing_skew == 0.0, "--moe-router-force-load-balancing");
}

void add_megatron_kernels(const IslandPlan& plan, Flags& flags) {
  const Layout& layout = plan.layout;
  const bool has_experts = plan.setup.experts() > 0;
  flags.add_if(!layout.flash_attention, "--attention-backend unfused");
  flags.add_if(true, "--attention-dropout 0 --hidden-dropout 0 --cross-entropy-loss-fusion");
  flags.add_if(layout.sequence_parallel && layout.tuning.async_tp, "--tp-comm-overlap");
  if (layout.tuning.graph_capture == GraphCapture::partial) {
    flags.add("cuda-graph-impl", "transformer_engine");
    flags.add_if(has_experts, "--cuda-graph-modules attn moe_router moe_preprocess");
  } else if (layout.tuning.graph_capture == GraphCapture::full) {
    flags.add_if(true, "--cuda-graph-impl full_iteration --no-check-for-nan-in-loss-and-grad");
    flags.add_if(has_experts, "--moe-expert-rank-capacity-factor 1.5 --moe-paged-stash");
  }
}

/// Tensor and context ranks need their kernels in one queue, and FSDP and overlapped dispatch need
/// several.
std::string megatron_connections(const IslandPlan& plan) {
  const Layout& layout = plan.layout;
  const bool overlaps =
      plan.strategy.sharding > Sharding::zero1 || (layout.ep > 1 && layout.tuning.overlap_dispatch);
  return fmt::format("export CUDA_DEVICE_MAX_CONNECTIONS={}", overlaps ? 32 : 1);
}

}  // namespace

JobScript megatron_script(const PlannedJob& job, const std::string& checkpoint) {
  const IslandPlan& plan = job.plan();
  const Llm& llm = plan.setup.llm;
  JobScript script{
      .comments =
          {"The flags give the LLM's shape. Add what does not change its cost, such as the "
           "rotary base, the kind of activation and the router's scores, as arguments.",
           "It trains on mock data until DATA_ARGS names your data and tokenizer. Set LR to "
           "your learning rate, and SAVE_DIR to the folder for checkpoints."},
      .preparations = {megatron_connections(plan)},
      .program = "pretrain_gpt.py",
      .last_words = {R"(--save "${SAVE_DIR:-checkpoints}")", R"(--lr "${LR:-3e-4}")",
                     "${DATA_ARGS:---mock-data --tokenizer-type NullTokenizer}"}};
  Flags& flags = script.flags;
  add_megatron_llm(llm, flags);
  flags.add("max-position-embeddings",
            std::max(plan.layout.seq_len, llm.other_embeddings > 0 ? llm.longest_context : 0));
  for (const auto& [ours, theirs] : megatron_counts)
    flags.add(join(split(theirs, "_"), "-"), job.count(ours));
  flags.add_if(plan.layout.sequence_parallel, "--sequence-parallel");
  add_megatron_stages(job, flags);
  if (plan.setup.experts() > 0) add_megatron_experts(plan.layout, flags);
  add_megatron_sharding(plan, flags);
  add_megatron_recomputation(plan, flags);
  add_megatron_formats(plan, flags);
  add_megatron_kernels(plan, flags);
  flags.add_if(job.packs_documents(), "--dataloader-inter-document-masking");
  flags.add_if(true, "--no-create-attention-mask-in-dataloader --eval-iters 0");
  flags.add("eval-interval", job.steps());
  flags.add("train-iters", job.steps());
  flags.add("save-interval", job.steps_between_checkpoints());
  if (!checkpoint.empty()) flags.add("pretrained-checkpoint", checkpoint);
  return script;
}

}  // namespace isopleth::training
