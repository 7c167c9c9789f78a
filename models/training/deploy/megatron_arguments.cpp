#include "models/training/deploy/megatron_arguments.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/llm/reshape.hpp"
#include "models/training/deploy/megatron_stages.hpp"

namespace isopleth::training {
namespace {

std::vector<std::string> list_in(const NamedArguments& arguments, std::string_view name) {
  return split(arguments.text(name), "[](),' ");
}

/// What the LLM has that sizes cannot describe, if anything.
std::string beyond_sizes(const NamedArguments& arguments) {
  if (arguments.is_on("multi_latent_attention")) return "latent attention";
  if (arguments.has("window_size")) return "sliding windows";
  if (!arguments.has("num_experts")) return "";
  if (arguments.has("moe_shared_expert_intermediate_size")) return "shared experts";
  const auto is_not_one = [](const std::string& word) { return word != "1"; };
  return std::ranges::any_of(list_in(arguments, "moe_layer_freq"), is_not_one)
             ? "layers with and without experts"
             : "";
}

/// The first release of the built-in LLM that has these widths, if one does. Jobs often cut layers.
std::string builtin_llm_of_widths(const NamedArguments& arguments) {
  std::string found;
  for (const BuiltinFile& file : builtin_llms().files) {
    InputFiles files;
    const LlmSizes sizes = sizes_of(load_llm(std::string(file.name), {}, files));
    const auto is = [&](std::optional<Count> size, std::string_view names) {
      return real(size.value_or(0)) == arguments.number_or(names, 0);
    };
    const bool matches =
        is(sizes.hidden, "hidden_size") && is(sizes.heads, "num_attention_heads") &&
        is(sizes.experts, "num_experts") &&
        (sizes.experts > 0 ? is(sizes.expert_ffn, "moe_ffn_hidden_size ffn_hidden_size")
                           : is(sizes.ffn, "ffn_hidden_size"));
    if (matches && (found.empty() || file.name < found)) found = file.name;
  }
  return found;
}

void read_megatron_llm(const NamedArguments& arguments, FrameworkPlan& plan) {
  if (arguments.has(
          "hybrid_layer_pattern hybrid_override_pattern experimental_attention_variant") ||
      arguments.is_on("is_hybrid_model")) {
    plan.open["llm"] = "its LLM has recurrent or sparse layers";
    return;
  }
  plan.values["layers"] = arguments.text("num_layers encoder_num_layers");
  if (arguments.has("num_experts"))
    plan.values["experts_per_token"] = arguments.text("moe_router_topk");
  if (const std::string feature = beyond_sizes(arguments); !feature.empty()) {
    plan.values["llm"] = builtin_llm_of_widths(arguments);
    if (plan.values["llm"].empty()) plan.open["llm"] = "its LLM has " + feature;
    return;
  }
  plan.values.merge(megatron_sizes(arguments));
}

void read_megatron_sharding(const NamedArguments& arguments, FrameworkPlan& plan) {
  std::string sharding = arguments.is_on("use_distributed_optimizer") ? "zero1" : "ddp";
  if (arguments.is_on("use_torch_fsdp2")) {
    sharding = arguments.text("torch_fsdp2_reshard_after_forward") == "False" ? "zero2" : "zero3";
  } else if (arguments.is_on("use_megatron_fsdp use_custom_fsdp")) {
    const auto* const strategy = std::ranges::find(
        megatron_shardings, arguments.text("data_parallel_sharding_strategy"), &Synonym::theirs);
    sharding = strategy != megatron_shardings.end() ? strategy->ours : "zero3";
  }
  const double copies = arguments.number_or("num_distributed_optimizer_instances", 1);
  if (arguments.is_on("deepspeed")) {
    plan.open["sharding"] = "DeepSpeed shards it";
  } else if (copies <= 1) {
    plan.values["sharding"] = sharding;
  } else if (sharding == "zero3") {
    plan.values["sharding"] = "hsdp";
    plan.set_number("shard_group", arguments.number_or("data_parallel_size", no_value) *
                                       arguments.number_or("context_parallel_size", 1) / copies);
  } else {
    plan.open["sharding"] = "several instances of a distributed optimizer are not modelled";
  }
}

void read_megatron_recomputation(const NamedArguments& arguments, FrameworkPlan& plan) {
  const std::string granularity = arguments.text("recompute_granularity");
  const std::string method = arguments.text("recompute_method activations_checkpoint_method");
  plan.values["recompute"] = "none";
  if (granularity == "full" || arguments.is_on("checkpoint_activations") ||
      arguments.has("activations_checkpoint_method")) {
    if (method == "block") {
      plan.values["recompute_layers"] =
          arguments.text("recompute_num_layers activations_checkpoint_num_layers");
    } else {
      plan.values["recompute"] = "full";
    }
    return;
  }
  std::vector<std::string> modules;
  if (granularity == "selective") {
    modules = list_in(arguments, "recompute_modules");
    if (modules.empty() || std::erase(modules, "core_attn") > 0)
      plan.values["recompute"] = "selective";
  }
  if (arguments.is_on("moe_layer_recompute") && !index_of(modules, "moe"))
    modules.emplace_back("moe");
  plan.values["recompute_modules"] = join(modules, "+");
}

void read_megatron_formats(const NamedArguments& arguments, FrameworkPlan& plan) {
  if (arguments.has("fp4")) {
    plan.values["precision"] = "nvfp4";
  } else if (arguments.has("fp8") || arguments.is_on("fp8_e4m3 fp8_hybrid")) {
    plan.values["precision"] = arguments.mentions("fp8_recipe", "mxfp8") ? "mxfp8" : "fp8";
  } else if (arguments.is_on("bf16 fp16")) {
    plan.values["precision"] = arguments.is_on("bf16") ? "bf16" : "fp16";
  } else if (arguments.has("bf16 fp16")) {
    plan.open["precision"] = "training in 32 bits is not modelled";
  }
  if (arguments.has("accumulate_allreduce_grads_in_fp32")) {
    plan.values["gradient_dtype"] =
        arguments.is_on("accumulate_allreduce_grads_in_fp32") ? "fp32" : "bf16";
  }
  if (arguments.mentions("optimizer", "muon")) {
    plan.values["optimizer"] = "muon";
  } else if (arguments.mentions("optimizer", "adam")) {
    plan.values["optimizer"] = arguments.mentions("exp_avg_dtype", "16") ? "adam_bf16" : "adam";
  } else if (arguments.has("optimizer")) {
    plan.open["optimizer"] = arguments.text("optimizer") + " is not modelled";
  }
}

void read_megatron_kernels(const NamedArguments& arguments, FrameworkPlan& plan) {
  if (arguments.has("use_flash_attn transformer_impl masked_softmax_fusion")) {
    // Transformer Engine fuses attention unless it is told not to.
    plan.set_switch("flash_attention",
                    arguments.is_on("use_flash_attn") ||
                        (arguments.text("transformer_impl") == "transformer_engine" &&
                         !arguments.mentions("attention_backend", "unfused") &&
                         !arguments.mentions("attention_backend", "local")));
  }
  if (arguments.is_on("tp_comm_overlap")) plan.set_switch("async_tp", true);
  if (arguments.is_on("enable_cuda_graph external_cuda_graph") ||
      (arguments.has("cuda_graph_impl") && arguments.text("cuda_graph_impl") != "none")) {
    const bool is_whole = arguments.mentions("cuda_graph_impl", "full_iteration") ||
                          arguments.mentions("cuda_graph_scope", "full_iteration");
    plan.values["graph_capture"] = is_whole ? "full" : "partial";
  }
}

void read_megatron_experts(const NamedArguments& arguments, FrameworkPlan& plan) {
  plan.values["ep"] = arguments.text("expert_model_parallel_size");
  plan.values["etp"] = arguments.text("expert_tensor_parallel_size");
  plan.set_switch("overlap_dispatch", arguments.is_on("overlap_moe_expert_parallel_comm"));
  plan.set_switch("fused_experts", arguments.is_on("use_transformer_engine_op_fuser"));
  if (arguments.is_on("moe_router_force_load_balancing")) plan.values["routing_skew"] = "0";
  if (arguments.number_or("expert_model_parallel_size", 1) <= 1) return;
  std::string dispatcher = arguments.text("moe_token_dispatcher_type");
  if (dispatcher.starts_with("alltoall")) dispatcher = "alltoall";
  if (dispatcher == "flex") {
    dispatcher = arguments.has("moe_flex_dispatcher_backend")
                     ? arguments.text("moe_flex_dispatcher_backend")
                     : "deepep";
  }
  if (index_of(std::array{"", "alltoall", "deepep", "hybridep"}, dispatcher)) {
    plan.values["dispatcher"] = dispatcher;
  } else {
    plan.open["dispatcher"] = fmt::format("its dispatcher, {}, is not modelled", dispatcher);
  }
}

}  // namespace

PlanValues megatron_sizes(const NamedArguments& arguments) {
  FrameworkPlan plan;
  plan.values.insert({{"layers", arguments.text("num_layers encoder_num_layers")},
                      {"hidden", arguments.text("hidden_size")},
                      {"heads", arguments.text("num_attention_heads")},
                      {"kv_heads", arguments.text(arguments.is_on("group_query_attention")
                                                      ? "num_query_groups"
                                                      : "num_attention_heads")},
                      {"head_dim", arguments.text("kv_channels")},
                      {"ffn", arguments.text("ffn_hidden_size")},
                      {"vocab", arguments.text("padded_vocab_size vocab_size")}});
  plan.set_switch("gated_mlp", arguments.is_on("swiglu quick_geglu"));
  plan.set_switch("tied_embeddings", !arguments.is_on("untie_embeddings_and_output_weights"));
  if (!arguments.has("num_experts")) return plan.values;
  plan.values["experts"] = arguments.text("num_experts");
  plan.values["expert_ffn"] = arguments.text("moe_ffn_hidden_size ffn_hidden_size");
  plan.values["experts_per_token"] = arguments.text("moe_router_topk");
  return plan.values;
}

FrameworkPlan plan_of_megatron(const NamedArguments& arguments) {
  for (const char* name : {"optimizer_cpu_offload", "hybrid_context_parallel", "perform_rl_step"}) {
    if (arguments.is_on(name)) throw InputError("{} is not modelled; leave this run out", name);
  }
  FrameworkPlan plan;
  plan.values = {{"gpus_per_island", arguments.text("world_size")},
                 {"vpp", arguments.text("virtual_pipeline_model_parallel_size")},
                 {"mtp_layers", arguments.text("mtp_num_layers")},
                 {"stage_split", megatron_stage_split(arguments)}};
  for (const auto& [ours, theirs] : megatron_counts) plan.values[ours] = arguments.text(theirs);
  plan.values["seq_len"] = arguments.text("seq_length encoder_seq_length");
  // Without the whole list, a switch that is absent need not be off.
  if (!arguments.has("hidden_size")) return plan;
  plan.set_switch("sequence_parallel", arguments.is_on("sequence_parallel"));
  if (arguments.number_or("cpu_offloading_num_layers", 0) > 0)
    plan.values["offload_layers"] = arguments.text("cpu_offloading_num_layers");
  if (arguments.is_on("fine_grained_activation_offloading"))
    plan.open["offload_layers"] = "only the offloading of whole layers is modelled";
  read_megatron_llm(arguments, plan);
  read_megatron_sharding(arguments, plan);
  read_megatron_recomputation(arguments, plan);
  read_megatron_formats(arguments, plan);
  read_megatron_kernels(arguments, plan);
  if (arguments.has("num_experts")) read_megatron_experts(arguments, plan);
  return plan;
}

}  // namespace isopleth::training
