#include "models/training/deploy/megatron_command.hpp"

#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/training/deploy/megatron_arguments.hpp"
#include "models/training/deploy/megatron_llm_match.hpp"
#include "models/training/deploy/megatron_stages.hpp"
#include "models/training/deploy/size_values.hpp"

namespace isopleth::training {
namespace {

/// Pieces of the names of flags that concern data, files, logs and numerics, or that the model
/// takes for granted. `^` and `$` are a name's ends.
constexpr std::string_view harmless_in_megatron =
    "^lr min_lr decoupled weight_decay ^adam_ clip_grad ^init_ ^seed loss_scale hysteresis _coeff$ "
    "^data_path _data_path data_cache data_impl ^split$ mock_data dataloader num_workers mmap "
    "dataset tokenizer tiktoken vocab merge_file eod_mask reset_position ^save ^load ^no_save "
    "^no_load ckpt pretrained_checkpoint finetune async_save ^log ^eval_ tensorboard wandb timing_ "
    "one_logger ^exit_ ^distributed_ manual_gc rerun_ check_for straggler rotary rope "
    "position_embed "
    "yarn_ mscale norm_epsilon layernorm normalization qkv_bias bias_linear softmax_type "
    "softmax_in_fp32 glu_linear clamp_value use_mcore_models per_token_loss ^moe_router_ "
    "shared_expert_gate mtp_loss amax fp8_margin fp8_recipe _param_gather$ reuse_grad_buf "
    "precision_aware exp_avg_sq te_rng cuda_graph_ moe_permute_fusion rank_capacity paged_stash "
    "no_gradient_accumulation_fusion no_masked_softmax cp_comm_type local_rank ^muon_ "
    "^recompute_num "
    "attention_backend ^expert_ ^nnodes nproc_per ^node_rank ^master_ ^rdzv_ ^train_ "
    "dispatcher_type dispatcher_backend ^bf16$ ^fp16$ "
    "^profile";

/// What Megatron-LM makes of its flags before it prints them as arguments.
void settle_megatron_defaults(NamedArguments& arguments) {
  const auto fill = [&](const std::string& name, const std::string& value) {
    if (arguments.values.try_emplace(name, value).second) arguments.asked.insert(name);
  };
  const auto fill_number = [&](const char* name, double value) {
    if (std::isfinite(value)) fill(name, exact_number(value));
  };
  for (const char* name : {"num_layers encoder_num_layers", "hidden_size", "num_attention_heads",
                           "seq_length encoder_seq_length", "micro_batch_size"}) {
    if (arguments.has(name)) continue;
    throw InputError("its command lacks --{}, without which Megatron-LM does not start",
                     join(split(split(name).front(), "_"), "-"));
  }
  if (!arguments.has("num_experts") || arguments.text("num_experts") == "0")
    std::erase_if(arguments.values, [](const auto& one) {
      return one.first == "num_experts" || one.first.starts_with("moe_");
    });
  for (const auto& [name, value] :
       values_in("tensor_model_parallel_size=1 pipeline_model_parallel_size=1 "
                 "context_parallel_size=1 expert_model_parallel_size=1 num_query_groups=1 "
                 "moe_router_topk=2 moe_token_dispatcher_type=allgather optimizer=adam bf16=False "
                 "transformer_impl=transformer_engine"))
    fill(name, value);
  fill("expert_tensor_parallel_size", arguments.text("tensor_model_parallel_size"));
  fill("fp8", arguments.text("fp8_format"));
  fill("fp4", arguments.text("fp4_format"));
  if (arguments.is_on("recompute_activations")) fill("recompute_granularity", "selective");
  if (arguments.is_on("torch_fsdp2_no_reshard_after_forward"))
    fill("torch_fsdp2_reshard_after_forward", "False");
  if (arguments.is_on("moe_enable_deepep")) fill("moe_flex_dispatcher_backend", "deepep");
  if (arguments.text("optimizer") == "dist_muon") fill("use_distributed_optimizer", "True");
  const bool has_narrow_gradients =
      arguments.is_on("grad_reduce_in_bf16 fp16") || arguments.mentions("main_grads_dtype", "16");
  fill("accumulate_allreduce_grads_in_fp32", has_narrow_gradients ? "False" : "True");

  // Only GPT-2's tokenizer has a file of merges.
  if (arguments.values.contains("merge_file")) fill("vocab_size", "50257");

  const double hidden = arguments.number_or("hidden_size", no_value);
  fill_number("ffn_hidden_size",
              arguments.is_on("swiglu") ? std::floor(8 * hidden / 3 / 64) * 64 : 4 * hidden);
  fill_number("kv_channels", hidden / arguments.number_or("num_attention_heads", no_value));
}

void settle_megatron_ranks(NamedArguments& arguments, double gpus) {
  const auto set = [&](const char* name, double value) {
    if (std::isfinite(value)) arguments.values[name] = exact_number(value);
    arguments.asked.insert(name);
  };
  const double pp = arguments.number_or("pipeline_model_parallel_size", 1);
  const double dp = gpus / pp / arguments.number_or("tensor_model_parallel_size", 1) /
                    arguments.number_or("context_parallel_size", 1);
  set("world_size", gpus);
  set("data_parallel_size", dp);
  if (!arguments.has("global_batch_size"))
    set("global_batch_size", dp * arguments.number_or("micro_batch_size", 1));

  const double places = arguments.number_or("num_layers encoder_num_layers", no_value) +
                        (arguments.is_on("account_for_embedding_in_pipeline_split") ? 1 : 0) +
                        (arguments.is_on("account_for_loss_in_pipeline_split") ? 1 : 0);
  const std::string layout = arguments.text("pipeline_model_parallel_layout");
  const double chunks =
      layout.empty()
          ? places / arguments.number_or("num_layers_per_virtual_pipeline_stage", no_value)
          : real(megatron_layout_chunks(layout));
  set("virtual_pipeline_model_parallel_size",
      arguments.number_or("num_virtual_stages_per_pipeline_rank", chunks / pp));
}

/// The model takes these for granted, so a job without them is slower than predicted.
void warn_of_missing_flags(const NamedArguments& arguments, const JobReading& reading) {
  std::vector<std::string> missing;
  const auto expect = [&](bool is_there, bool matters, const char* flag) {
    if (!is_there && matters) missing.emplace_back(flag);
  };
  const bool has_replicas = arguments.number_or("data_parallel_size", 2) *
                                    arguments.number_or("context_parallel_size", 1) >
                                1 &&
                            !arguments.is_on("use_torch_fsdp2");
  expect(arguments.is_on("overlap_grad_reduce"), has_replicas, "--overlap-grad-reduce");
  expect(arguments.is_on("overlap_param_gather"),
         has_replicas && arguments.is_on("use_distributed_optimizer"), "--overlap-param-gather");
  expect(arguments.is_on("moe_grouped_gemm"), arguments.has("num_experts"), "--moe-grouped-gemm");
  expect(arguments.is_on("cross_entropy_loss_fusion"), true, "--cross-entropy-loss-fusion");
  expect(arguments.number_or("attention_dropout", 1) == 0, true, "--attention-dropout 0");
  expect(arguments.number_or("hidden_dropout", 1) == 0, true, "--hidden-dropout 0");
  reading.warn_if(!missing.empty(),
                  "may be slower than predicted, because it lacks " + join(missing, " "));
}

}  // namespace

FrameworkPlan read_megatron_command(JobCommand& command, const JobReading& reading) {
  NamedArguments& arguments = command.arguments;
  for (const Synonym& count : megatron_counts) reading.resolve(arguments, count);
  reading.resolve(arguments, {"ep", "expert_model_parallel_size"});
  settle_megatron_defaults(arguments);
  settle_megatron_ranks(arguments, reading.gpus(command));

  FrameworkPlan plan = plan_of_megatron(arguments);
  match_megatron_llm(arguments, reading, plan);
  if (!reading.request.gives("tokens")) {
    const double sequences = arguments.number_or(
        "train_samples", arguments.number_or("train_iters", no_value) *
                             arguments.number_or("global_batch_size", no_value));
    plan.set_number("tokens",
                    sequences * arguments.number_or("seq_length encoder_seq_length", no_value));
  }
  reading.warn_if(arguments.is_on("dataloader_inter_document_masking reset_attention_mask") &&
                      !reading.carried.contains("document_len") &&
                      !reading.request.gives("document_len"),
                  "masks documents from each other; give their length as document_len=...");
  reading.warn_if(arguments.text("recompute_method") == "uniform" &&
                      arguments.number_or("recompute_num_layers", 1) > 1,
                  "recomputes several layers at a time, which is taken as one at a time");
  warn_of_missing_flags(arguments, reading);
  reading.warn_of_rest(command, harmless_in_megatron);
  return plan;
}

}  // namespace isopleth::training
