#include "models/training/deploy/torchtitan_arguments.hpp"

#include <cmath>

#include "models/core/error.hpp"
#include "models/core/parameter.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/training/deploy/torchtitan_flavors.hpp"

namespace isopleth::training {
namespace {

/// The built-in LLM that a model's name and flavor stand for, if any. Other releases have flavors
/// that go by the built-in names.
std::string builtin_llm_of_flavor(const NamedArguments& arguments) {
  const std::string family = arguments.text("name");
  if (const TorchtitanFlavor* flavor = find_flavor(family, arguments.text("flavor")))
    return std::string(flavor->sizes.empty() ? flavor->llm : "");
  const std::string name =
      (family == "llama2" ? "llama-2" : family) + "-" + lower_case(arguments.text("flavor"));
  return index_named(builtin_llms().files, name) ? name : "";
}

/// Two thirds of four times the width, scaled, and rounded up.
double llama_ffn(const NamedArguments& arguments) {
  const double multiple = arguments.number_or("multiple_of", no_value);
  const double plain = std::floor(8 * arguments.number_or("dim", no_value) / 3);
  return multiple *
         std::ceil(std::floor(plain * arguments.number_or("ffn_dim_multiplier", 1)) / multiple);
}

void read_torchtitan_llm(const NamedArguments& arguments, FrameworkPlan& plan) {
  plan.values["llm"] = builtin_llm_of_flavor(arguments);
  plan.values["layers"] = arguments.text("n_layers");
  const bool is_llama =
      index_of(std::array{"llama", "llama2", "llama3"}, arguments.text("name")).has_value();
  if (!arguments.has("dim") || (!is_llama && arguments.text("name") != "qwen3")) return;
  plan.values.insert({{"hidden", arguments.text("dim")},
                      {"heads", arguments.text("n_heads")},
                      {"kv_heads", arguments.text("n_kv_heads n_heads")},
                      {"head_dim", arguments.text("head_dim")},
                      {"gated_mlp", "true"}});
  plan.set_number("ffn",
                  is_llama ? llama_ffn(arguments) : arguments.number_or("hidden_dim", no_value));
  plan.set_switch("tied_embeddings", arguments.is_on("enable_weight_tying"));
  if (arguments.number_or("vocab_size", 0) > 0) plan.values["vocab"] = arguments.text("vocab_size");
  if (!arguments.is_on("moe_enabled")) return;
  plan.values.insert({{"experts", arguments.text("num_experts")},
                      {"experts_per_token", arguments.text("top_k")},
                      {"expert_ffn", arguments.text("moe_inter_dim")}});
}

void read_torchtitan_mesh(const NamedArguments& arguments, FrameworkPlan& plan) {
  const double replicas = arguments.number_or("data_parallel_replicate_degree", 1);
  const double cp = arguments.number_or("context_parallel_degree", 1);
  const double tp = arguments.number_or("tensor_parallel_degree", 1);
  const double pp = arguments.number_or("pipeline_parallel_degree", 1);
  // The ranks of a sequence share weights too.
  const double sharers = arguments.number_or("data_parallel_shard_degree", 1) * cp;
  plan.set_number("gpus_per_island", replicas * sharers * tp * pp);
  for (const auto& [ours, theirs] : torchtitan_degrees)
    plan.set_number(ours, arguments.number_or(theirs, 1));
  if (arguments.number_or("expert_parallel_degree", 1) > 1) {
    plan.values["ep"] = arguments.text("expert_parallel_degree");
    plan.values["etp"] = arguments.text("expert_tensor_parallel_degree");
  }
  // Unless it is told otherwise, a pipeline keeps its gathered weights from forward to backward.
  const std::string reshards = arguments.text("fsdp_reshard_after_forward");
  if (sharers == 1) {
    plan.values["sharding"] = "ddp";
  } else if (replicas > 1) {
    plan.values["sharding"] = "hsdp";
    plan.set_number("shard_group", sharers);
  } else {
    plan.values["sharding"] =
        reshards == "never" || (pp > 1 && reshards != "always") ? "zero2" : "zero3";
  }
}

void read_torchtitan_schedule(const NamedArguments& arguments, FrameworkPlan& plan) {
  const std::string name = arguments.text("pipeline_parallel_schedule");
  const auto* const schedule =
      std::ranges::find(torchtitan_schedules, join(split(lower_case(name), "_"), ""),
                        [](const Synonym& one) { return lower_case(one.theirs); });
  if (schedule != torchtitan_schedules.end()) {
    plan.values["schedule"] = schedule->ours;
  } else if (!name.empty()) {
    plan.open["schedule"] = fmt::format("its schedule, {}, is not modelled", name);
  }
  plan.set_number("vpp", arguments.number_or("pipeline_stages", no_value) /
                             arguments.number_or("pipeline_parallel_degree", no_value));
  if (!arguments.has("pipeline_stages") &&
      arguments.mentions("pipeline_parallel_schedule", "interleaved"))
    plan.open["vpp"] = "it does not show the chunks of its pipeline";
}

/// Recent releases count a batch in tokens.
void read_torchtitan_batch(const NamedArguments& arguments, FrameworkPlan& plan) {
  const double seq_len = arguments.number_or("seq_len max_context_length", no_value);
  const double local = arguments.number_or(
      "local_batch_size", arguments.number_or("num_tokens_per_dp_rank", no_value) / seq_len);
  plan.set_number("seq_len", seq_len);
  plan.set_number("micro_batch",
                  local / arguments.number_or("num_pp_microbatches pipeline_parallel_degree", 1));
  plan.set_number(
      "global_batch",
      arguments.number_or("global_batch_size",
                          arguments.number_or("num_tokens_per_train_step", no_value) / seq_len));
}

/// Selective checkpointing is by operator, as in the configs that come with it, unless a number of
/// layers is given.
void read_torchtitan_recomputation(const NamedArguments& arguments, FrameworkPlan& plan) {
  const bool is_by_layer =
      arguments.has("selective_ac_option") && arguments.text("selective_ac_option") != "op";
  if (!arguments.has("mode") || arguments.text("mode") == "none") {
    plan.values["recompute"] = "none";
  } else if (arguments.mentions("mode", "full")) {
    plan.values["recompute"] = "full";
  } else if (!arguments.mentions("mode", "selective")) {
    plan.open["recompute"] =
        fmt::format("its checkpointing, {}, is not modelled", arguments.text("mode"));
  } else if (is_by_layer) {
    plan.open["recompute_layers"] =
        fmt::format("it recomputes one layer in {}", arguments.text("selective_ac_option"));
  } else {
    plan.values["recompute"] = "per_op";
  }
}

std::string torchtitan_precision(const NamedArguments& arguments) {
  if (arguments.mentions("converter", "nvfp4")) return "nvfp4";
  if (arguments.mentions("converter", "mx")) return "mxfp8";
  return arguments.mentions("converter", "float8") ? "fp8" : "bf16";
}

}  // namespace

FrameworkPlan plan_of_torchtitan(const NamedArguments& arguments) {
  if (arguments.is_on("enable_cpu_offload"))
    throw InputError("enable_cpu_offload is not modelled; leave this run out");
  FrameworkPlan plan;
  read_torchtitan_llm(arguments, plan);
  read_torchtitan_batch(arguments, plan);
  read_torchtitan_schedule(arguments, plan);
  // Without the start of the job, a setting that is absent need not be off.
  const bool has_mesh = arguments.has("data_parallel_shard_degree");
  if (has_mesh) read_torchtitan_mesh(arguments, plan);
  if (has_mesh || arguments.has("mode")) read_torchtitan_recomputation(arguments, plan);
  if (has_mesh || arguments.has("converter"))
    plan.values["precision"] = torchtitan_precision(arguments);
  if (has_mesh || arguments.has("compile")) plan.set_switch("compile", arguments.is_on("compile"));
  if (arguments.is_on("enable_async_tensor_parallel")) plan.set_switch("async_tp", true);
  plan.values["lora_rank"] = arguments.text("lora_rank");
  return plan;
}

}  // namespace isopleth::training
