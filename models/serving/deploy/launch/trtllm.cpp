#include <bit>

#include "models/core/value.hpp"
#include "models/serving/deploy/launch/dialect.hpp"

namespace isopleth::serving::launch {
namespace {

void refuse_for_trtllm(const Job& job, const Pool& pool) {
  const Engine& engine = pool.engine;
  const Layout& layout = pool.layout;
  job.refuse_if(layout.tp > 1 && layout.attention_dp > 1,
                fmt::format("{} and {}", pool.own("tp", layout.tp),
                            pool.own("attention_dp", layout.attention_dp)),
                "its attention is either all tensor-parallel or all data-parallel");
  job.refuse_if(engine.scheduler == Scheduler::prefill_first, "scheduler=prefill_first",
                "it always runs decodes first");
  job.refuse_if(job.two_batch_overlap && layout.attention_dp > 1, "two_batch_overlap=true",
                "it has no such option");
  job.refuse_if(job.drafts > 0 && layout.pp > 1,
                "speculative_tokens and " + pool.own("pp", layout.pp),
                "it does not speculate through a pipeline");
  job.refuse_if(engine.output_reserve > 0 && engine.output_reserve != whole_answer,
                fmt::format("output_reserve={}", engine.output_reserve),
                "it reserves either nothing or the whole answer");
  job.refuse_if(
      pool.role.prefills && engine.whole_prompts && job.longest_prompt > pool.batch_tokens,
      fmt::format("{} and prompts of {} tokens", pool.own("max_batch_tokens", pool.batch_tokens),
                  job.longest_prompt),
      "it would reject them; raise that, or give whole_prompts=false");
  job.refuse_if(
      engine.max_sequences % layout.pp != 0 && engine.max_sequences != pool.defaults.max_sequences,
      pool.own("max_batch_seqs", engine.max_sequences), "pp must divide that");
  job.refuse_if(!std::has_single_bit(static_cast<std::uint64_t>(engine.block_tokens)),
                fmt::format("block_tokens={}", engine.block_tokens), "that must be a power of two");
  job.refuse_if(job.weights.has_fp8_cache && layout.cache != CacheFormat::fp8,
                fmt::format("kv_dtype={}", cache_format_names.of(layout.cache)),
                "it uses this checkpoint's scales for an FP8 cache; give kv_dtype=fp8");
  job.refuse_if(job.router == Router::round_robin && layout.attention_dp > 1,
                "router=round_robin and " + pool.own("attention_dp", layout.attention_dp),
                "it deals requests to its ranks by their load");
}

/// A mapping of YAML, or nothing if it has no lines.
std::string yaml_section(const char* name, std::vector<std::string> lines) {
  std::erase(lines, "");
  return lines.empty() ? "" : fmt::format("{}:\n  {}\n", name, join(lines, "\n  "));
}

std::string trtllm_draft(const Job& job) {
  if (job.drafts == 0) return "";
  const bool is_own = job.draft == Draft::own_layers;
  const char* other = job.draft == Draft::head ? "Eagle3" : "Draft_Target";
  return yaml_section("speculative_config",
                      {fmt::format("decoding_type: {}", is_own ? "MTP" : other),
                       fmt::format("max_draft_len: {}", job.drafts),
                       is_own ? "" : "speculative_model: " + json_text(job.draft_checkpoint)});
}

std::string trtllm_config(const Job& job, const Pool& pool) {
  const Engine& engine = pool.engine;
  const Layout& layout = pool.layout;
  const auto when = [](bool condition, const std::string& line) { return condition ? line : ""; };
  const bool has_ranks = layout.attention_dp > 1;
  const bool routes = has_ranks && pool.role.prefills;
  std::string text = when(!job.dtype.empty(), fmt::format("dtype: {}\n", job.dtype));
  text += when(has_ranks, "enable_attention_dp: true\n");
  text += when(pool.role.prefills && !engine.whole_prompts, "enable_chunked_prefill: true\n");
  text += yaml_section(
      "kv_cache_config",
      {fmt::format("free_gpu_memory_fraction: {}", pool.memory_share),
       when(layout.cache == CacheFormat::fp8, "dtype: fp8"),
       fmt::format("tokens_per_block: {}", engine.block_tokens),
       fmt::format("enable_block_reuse: {}", engine.prefix_cache),
       when(engine.host.size > 0, fmt::format("host_cache_size: {:.0f}", engine.host.size))});
  text += pool.graph_tokens == 0
              ? "cuda_graph_config: null\n"
              : yaml_section("cuda_graph_config",
                             {"enable_padding: true",
                              fmt::format("max_batch_size: {}", graph_sequences(job, pool))});
  text += yaml_section(
      "attention_dp_config",
      {when(engine.balance_steps > 0,
            fmt::format("enable_balance: true\n  timeout_iters: {}\n  batching_wait_iters: 0",
                        engine.balance_steps)),
       when(routes && job.router == Router::cache_aware, "enable_kv_cache_aware_routing: true"),
       when(routes && job.router == Router::sticky,
            "kv_cache_routing_conversation_affinity: true")});
  text += yaml_section("scheduler_config", {when(pool.role.decodes && engine.output_reserve == 0,
                                                 "capacity_scheduler_policy: MAX_UTILIZATION")});
  text += yaml_section(
      "moe_config",
      {when(layout.redundant_experts > 0,
            fmt::format("load_balancer:\n    num_slots: {}\n    layer_updates_per_iter: 1",
                        job.experts + layout.redundant_experts))});
  text +=
      yaml_section("cache_transceiver_config", {when(!pool.is_colocated(), "backend: DEFAULT")});
  return text + trtllm_draft(job);
}

ServerCommand write_trtllm(const Job& job, const Pool& pool) {
  refuse_for_trtllm(job, pool);
  const Layout& layout = pool.layout;
  ServerCommand command{.start = {"trtllm-serve " + shell_word(job.weights.name)},
                        .starts_all_hosts = pool.hosts > 1,
                        .config_name = fmt::format("isopleth-{}.yaml", pool.name),
                        .config = trtllm_config(job, pool)};
  if (pool.hosts > 1) {
    command.start.insert(
        command.start.begin(),
        fmt::format(R"(mpirun -n {} --host "$slots" trtllm-llmapi-launch)", layout.gpus()));
    command.remarks.emplace_back(
        "mpirun starts a replica from its first host, so run this in a folder that all hosts "
        "share.");
  }
  command.add("--tp_size", layout.stage_gpus());
  command.add_ways("--pp_size", layout.pp);
  if (job.experts > 0) command.add("--ep_size", layout.ep);
  if (job.max_model_len) command.add("--max_seq_len", *job.max_model_len);
  command.add("--max_num_tokens", pool.batch_tokens);
  // Its limit is for each micro-batch of a pipeline.
  if (pool.engine.max_sequences % layout.pp == 0)
    command.add("--max_batch_size", pool.engine.max_sequences / layout.pp);
  if (!pool.is_colocated())
    command.add("--server_role", pool.role.prefills ? "CONTEXT" : "GENERATION");
  command.add("--config", command.config_name);
  return command;
}

/// The tokens that it drafts.
Count read_trtllm_draft(Options& options, Shown& shown) {
  const std::string type = options.text("speculative-config.decoding-type");
  if (type.empty()) return 0;
  const std::string model =
      options.word("speculative-config.speculative-model speculative-config.speculative-model-dir")
          .text;
  if (options.is_on("speculative-config.use-dynamic-tree") ||
      !options.text("speculative-config.eagle-choices").empty())
    throw InputError("speculative_config has a tree of drafts, which is not modelled");
  if (type == "Draft_Target" || type == "DraftTarget") {
    shown.draft_checkpoint = model;
  } else if (type == "MTP" || type.starts_with("Eagle")) {
    shown.set_truth("draft_head", true);
  } else {
    throw InputError("the decoding_type {} is not modelled; MTP, Eagle3 and Draft_Target are",
                     type);
  }
  const Count tokens =
      options.ways("speculative-config.max-draft-len speculative-config.num-nextn-predict-layers",
                   "speculative_tokens");
  shown.set("speculative_tokens", tokens);
  return tokens;
}

void read_trtllm_ranks(Options& options, Shown& shown) {
  const bool has_ranks = options.is_on("enable-attention-dp");
  const Count gpus =
      options.ways("tp-size tensor-parallel-size", has_ranks ? "attention_dp" : "tp");
  shown.set("tp", has_ranks ? 1 : gpus);
  shown.set("attention_dp", has_ranks ? gpus : 1);
  const Count slices = options.count("moe-tensor-parallel-size").value_or(0);
  shown.set("ep", slices > 0 ? gpus / slices : 1);
  shown.set("ep", options.count("ep-size moe-expert-parallel-size", "ep"));
  shown.expert_slots = options.count("moe-config.load-balancer.num-slots");

  constexpr Count usual_timeout = 50;
  const Count timeout = options.count("attention-dp-config.timeout-iters").value_or(usual_timeout);
  const bool is_balanced = options.is_on("attention-dp-config.enable-balance");
  if (has_ranks) shown.set("balance_steps", is_balanced ? timeout : 0);
  if (options.count("attention-dp-config.batching-wait-iters") > 0 && is_balanced)
    shown.unmodelled.emplace_back("attention_dp_config.batching_wait_iters");
  if (options.is_on("attention-dp-config.enable-kv-cache-aware-routing"))
    shown.values["router"] = "cache_aware";
  if (options.is_on("attention-dp-config.kv-cache-routing-conversation-affinity"))
    shown.values["router"] = "sticky";
}

Shown read_trtllm(Options& options) {
  Shown shown{
      .weights = {.checkpoint = options.word("model").text, .dtype = options.text("dtype")}};
  options.refuse_over("cp-size context-parallel-size", 1, "context parallelism");
  options.refuse_over("max-beam-width", 1, "beam search");
  if (const std::string backend = options.text("backend"); !backend.empty() && backend != "pytorch")
    shown.unmodelled.push_back("--backend " + backend);
  read_trtllm_ranks(options, shown);
  const Count stages = options.ways("pp-size pipeline-parallel-size", "pp");
  shown.set("pp", stages);

  shown.values["kv_dtype"] =
      kv_dtype_named(options.text("kv-cache-dtype kv-cache-config.dtype", "kv_dtype"));
  shown.set("max_model_len", options.count("max-seq-len", "max_model_len"));
  shown.set("max_batch_tokens", options.count("max-num-tokens", "max_batch_tokens"));
  shown.set("max_batch_seqs", options.count("max-batch-size", "max_batch_seqs"), stages);
  shown.values["gpu_memory_utilization"] = options.text(
      "free-gpu-memory-fraction kv-cache-free-gpu-memory-fraction "
      "kv-cache-config.free-gpu-memory-fraction",
      "gpu_memory_utilization");
  shown.set("block_tokens", options.count("kv-cache-config.tokens-per-block", "block_tokens"));
  shown.set_truth("prefix_cache", options.flag("kv-cache-config.enable-block-reuse"));
  const Count gpus =
      stages * std::stoll(shown.values.at("tp")) * std::stoll(shown.values.at("attention_dp"));
  shown.set_host_cache(real(options.count("kv-cache-config.host-cache-size").value_or(0)) *
                       real(gpus));
  if (options.is_on("enable-chunked-prefill")) shown.set_truth("whole_prompts", false);
  if (options.text("scheduler-config.capacity-scheduler-policy") == "MAX_UTILIZATION")
    shown.set("output_reserve", 0);

  const Count each = 1 + read_trtllm_draft(options, shown);
  const bool is_padded = options.is_on("cuda-graph-config.enable-padding");
  if (options.is_null("cuda-graph-config")) {
    shown.set_truth("cuda_graphs", false);
  } else if (!is_padded) {
    shown.unmodelled.emplace_back("graphs without cuda_graph_config.enable_padding");
  }
  shown.set("max_graph_tokens", options.largest("cuda-graph-config.batch-sizes"), each);
  if (const auto largest = options.count("cuda-graph-config.max-batch-size"); largest > 0)
    shown.set("max_graph_tokens", largest, each);

  const std::string role = lower_case(options.text("server-role"));
  if (!options.text("cache-transceiver-config.backend").empty()) shown.role.reset();
  if (role == "context") shown.role = prefill_role;
  if (role == "generation") shown.role = decode_role;
  return shown;
}

}  // namespace

const Dialect& trtllm_dialect() {
  static const Dialect dialect{
      "TensorRT-LLM", "commit 000f4ba", write_trtllm, read_trtllm,
      "gpus-per-node *telemetry cache-transceiver-config.* "
      "moe-config.load-balancer.layer-updates-per-iter context-servers.* generation-servers.* "
      "num-instances urls router.* enable-iter-perf-stats"};
  return dialect;
}

}  // namespace isopleth::serving::launch
