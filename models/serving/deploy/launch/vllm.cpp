#include "models/serving/deploy/launch/dialect.hpp"
#include "models/serving/deploy/launch/hosts.hpp"

namespace isopleth::serving::launch {
namespace {

constexpr Bytes vllm_offload_unit = 1 << 30;

void refuse_for_vllm(const Job& job, const Pool& pool) {
  const Engine& engine = pool.engine;
  const Layout& layout = pool.layout;
  job.refuse_if(engine.scheduler == Scheduler::prefill_first, "scheduler=prefill_first",
                "it always runs decodes first");
  job.refuse_if(engine.balance_steps > 0, fmt::format("balance_steps={}", engine.balance_steps),
                "its ranks do not wait for each other's prompts");
  job.refuse_if(engine.output_reserve > 0 && engine.output_reserve != pool.defaults.output_reserve,
                fmt::format("output_reserve={}", engine.output_reserve),
                "it admits a request on its prompt alone");
  job.refuse_if(
      pool.role.prefills && engine.whole_prompts && pool.batch_tokens < engine.max_model_len,
      "whole_prompts=true", "max_batch_tokens must then be at least max_model_len");
  job.refuse_if(engine.max_sequences > pool.batch_tokens &&
                    engine.max_sequences != pool.defaults.max_sequences,
                pool.own("max_batch_seqs", engine.max_sequences),
                "that must not be over max_batch_tokens");
  job.refuse_if(layout.pp > 1 && job.drafts > 0 && job.draft != Draft::head,
                "speculative_tokens and " + pool.own("pp", layout.pp),
                "only an EAGLE-3 head drafts through a pipeline");
  job.refuse_if(job.two_batch_overlap && layout.attention_dp > 1 &&
                    !(wants_all_to_all(job, pool) && runs_deep_ep(*pool.gpu)),
                "two_batch_overlap=true",
                "that needs DeepEP, and so ep = tp * attention_dp on Hopper or later");
  job.refuse_if(
      engine.host.size > 0 && !pool.is_colocated(), pool.kv_offload() + " and architecture=pd",
      "--kv-offloading-size replaces the connector between the pools; use another engine");
  if (pool.role != decode_role) return;
  const Layout& prefill = job.pools.front().layout;
  job.refuse_if(layout.pp > 1, pool.own("pp", layout.pp), "NIXL cannot send KV to a pipeline");
  job.refuse_if(layout.tp % prefill.tp != 0 && prefill.tp % layout.tp != 0,
                fmt::format("prefill_tp={} and decode_tp={}", prefill.tp, layout.tp),
                "NIXL needs one to be a multiple of the other");
  job.refuse_if(job.routes_to_ranks() && prefill.attention_dp != layout.attention_dp,
                fmt::format("router={}", router_names.of(job.router)),
                "its router then needs one attention_dp for both pools");
}

void add_vllm_layout(ServerCommand& command, const Job& job, const Pool& pool) {
  const Layout& layout = pool.layout;
  command.add("--tensor-parallel-size", layout.tp);
  command.add_ways("--pipeline-parallel-size", layout.pp);
  command.add_ways("--data-parallel-size", layout.attention_dp);
  command.add_if(layout.ep > 1, "--enable-expert-parallel");
  if (wants_all_to_all(job, pool) && runs_deep_ep(*pool.gpu)) {
    command.add("--all2all-backend",
                pool.role.decodes ? "deepep_low_latency" : "deepep_high_throughput");
  } else if (wants_all_to_all(job, pool)) {
    command.remarks.emplace_back(no_deep_ep);
  }
  command.add_if(job.two_batch_overlap && layout.attention_dp > 1, "--enable-dbo");
  if (layout.redundant_experts > 0)
    command.add("--enable-eplb --eplb-config",
                fmt::format(R"('{{"num_redundant_experts": {}}}')", layout.redundant_experts));
}

void add_vllm_limits(ServerCommand& command, const Job& job, const Pool& pool) {
  const Engine& engine = pool.engine;
  if (job.max_model_len) {
    command.add("--max-model-len", *job.max_model_len);
  } else if (!pool.has_room_for_any_context) {
    command.add("--max-model-len", "auto");
  }
  command.add("--max-num-batched-tokens", pool.batch_tokens);
  // It lowers its default to the token budget, but refuses to be told more.
  if (engine.max_sequences <= pool.batch_tokens)
    command.add("--max-num-seqs", engine.max_sequences);
  command.add("--gpu-memory-utilization", pool.memory_share);
  if (job.cache_bytes) command.add("--kv-cache-memory-bytes", *job.cache_bytes);
  if (engine.block_tokens != pool.defaults.block_tokens)
    command.add("--block-size", engine.block_tokens);
  command.add_if(pool.role.prefills && !engine.prefix_cache, "--no-enable-prefix-caching");
  if (engine.host.size > 0)
    command.add("--kv-offloading-backend native --kv-offloading-size",
                engine.host.size * real(pool.layout.tp * pool.layout.pp) / vllm_offload_unit);
  command.add_if(pool.role.prefills && engine.whole_prompts, "--no-enable-chunked-prefill");
  command.add_if(pool.graph_tokens == 0, "--enforce-eager");
  if (pool.graph_tokens > 0 && pool.graph_tokens != pool.defaults.graph_tokens(job.drafts))
    command.add("--max-cudagraph-capture-size", pool.graph_tokens);
  if (engine.output_reserve > 0)
    command.remarks.emplace_back(
        "vLLM keeps no reserve in a decode pool, and computes contexts again when its cache is "
        "full. The prediction holds requests back instead, unless output_reserve=0.");
}

ServerCommand write_vllm(const Job& job, const Pool& pool) {
  refuse_for_vllm(job, pool);
  ServerCommand command{.start = {"vllm serve " + shell_word(job.weights.name)}};
  add_formats(command, job, pool, "fp8");
  add_vllm_layout(command, job, pool);
  add_vllm_limits(command, job, pool);
  if (job.drafts > 0) {
    const char* other = job.draft == Draft::head ? "eagle3" : "draft_model";
    command.add("--speculative-config",
                fmt::format(R"('{{"method": "{}", "num_speculative_tokens": {}}}')",
                            job.draft == Draft::own_layers ? "mtp" : other, job.drafts));
    if (job.draft != Draft::own_layers)
      command.add("--spec-model", shell_word(job.draft_checkpoint));
  }
  if (!pool.is_colocated()) {
    command.start.insert(
        command.start.begin(),
        fmt::format("VLLM_NIXL_SIDE_CHANNEL_HOST=$host VLLM_NIXL_SIDE_CHANNEL_PORT=$((port + {}))",
                    Placed::side_port_offset));
    command.add("--kv-transfer-config",
                fmt::format(R"('{{"kv_connector": "NixlConnector", "kv_role": "{}"}}')",
                            pool.role.prefills ? "kv_producer" : "kv_consumer"));
  }
  if (pool.hosts > 1) {
    command.add("--nnodes",
                fmt::format(R"({} --node-rank "$node_rank" --master-addr "$head")", pool.hosts));
    command.follower_flag = "--headless";
  }
  return command;
}

void read_vllm_draft(Options& options, Shown& shown) {
  const std::string model =
      options.word("speculative-config.model sc.model spec-model speculative-model").text;
  std::string method = options.text("speculative-config.method sc.method spec-method");
  const std::optional<Count> tokens = options.count(
      "speculative-config.num-speculative-tokens sc.num-speculative-tokens spec-tokens "
      "num-speculative-tokens",
      "speculative_tokens");
  if (model.empty() && method.empty() && !tokens) return;
  const auto is_like = [](const std::string& name, const char* word) {
    return lower_case(name).find(word) != std::string::npos;
  };
  if (method.empty() && is_like(model, "ngram")) method = "ngram";
  if (method.empty()) method = model.empty() || is_like(model, "eagle") ? "mtp" : "draft_model";
  if (method == "draft_model") {
    shown.draft_checkpoint = model;
  } else if (method.ends_with("mtp") || method.starts_with("eagle")) {
    shown.set_truth("draft_head", true);
  } else {
    throw InputError("the speculative method {} is not modelled; mtp, eagle3 and draft_model are",
                     method);
  }
  if (options.mentions("speculative-config.speculative-token-tree"))
    throw InputError("speculative_token_tree: a tree of drafts is not modelled");
  shown.set("speculative_tokens", tokens.value_or(1));
}

void read_vllm_graphs(Options& options, Shown& shown) {
  const auto in_config = [](const char* key) {
    return fmt::format("{0} compilation-config.{0} cc.{0} o.{0}", key);
  };
  const std::string mode = lower_case(options.text(in_config("cudagraph-mode")));
  if (options.is_on("enforce-eager") || mode == "none" || mode == "0")
    shown.set_truth("cuda_graphs", false);
  shown.set("max_graph_tokens", options.largest(in_config("cudagraph-capture-sizes")));
  shown.set("max_graph_tokens",
            options.count(in_config("max-cudagraph-capture-size"), "max_graph_tokens"));
}

/// Each data-parallel rank has a cache of the size given. Returns whether that is all that its
/// connector does.
bool read_vllm_offload(Options& options, Shown& shown, Count ranks) {
  if (options.text("kv-transfer-config.kv-connector") == "MultiConnector")
    shown.unmodelled.emplace_back("MultiConnector (give kv_offload if it keeps KV in the host)");
  const std::string backend = options.text("kv-offloading-backend");
  if (!backend.empty() && backend != "native") {
    shown.unmodelled.push_back("--kv-offloading-backend " + backend);
    return false;
  }
  const auto size = [&](const char* key) {
    const std::string text = options.text(key);
    const std::optional<double> number = text.empty() ? 0 : parse_number(text);
    if (!number) throw InputError("{} must be a number, not {}", key, text);
    return *number;
  };
  const Bytes each =
      std::max(size("kv-offloading-size") * vllm_offload_unit,
               size("kv-transfer-config.kv-connector-extra-config.cpu-bytes-to-use"));
  shown.set_host_cache(each * real(ranks));
  return each > 0;
}

Shown read_vllm(Options& options) {
  Shown shown{.weights = {.checkpoint = options.word("model").text,
                          .quantization = options.text("quantization q", "weight_dtype"),
                          .dtype = options.text("dtype")}};
  options.refuse_over("decode-context-parallel-size dcp", 1, "context parallelism");
  options.refuse_over("prefill-context-parallel-size pcp", 1, "context parallelism");
  options.refuse_over("cpu-offload-gb", 0, "keeping weights in the host's memory");

  const Count tp = options.ways("tensor-parallel-size tp", "tp");
  const Count ranks = options.ways("data-parallel-size dp", "attention_dp");
  shown.set("tp", tp);
  shown.set("attention_dp", ranks);
  shown.set("pp", options.ways("pipeline-parallel-size pp", "pp"));
  shown.set("ep", options.is_on("enable-expert-parallel ep") ? tp * ranks : 1);
  if (options.is_on("enable-eplb"))
    shown.set("redundant_experts",
              options.count("eplb-config.num-redundant-experts num-redundant-experts"));
  shown.set_truth("two_batch_overlap", options.flag("enable-dbo"));
  const std::string backend = options.text("all2all-backend vllm-all2all-backend");
  shown.has_all_to_all = !index_of(std::array{"", "naive", "allgather_reducescatter"}, backend);

  shown.values["kv_dtype"] = kv_dtype_named(options.text("kv-cache-dtype", "kv_dtype"));
  if (const std::string limit = options.text("max-model-len", "max_model_len");
      limit != "auto" && limit != "-1")
    shown.set("max_model_len", options.count("max-model-len", "max_model_len"));
  shown.set("max_batch_tokens", options.count("max-num-batched-tokens", "max_batch_tokens"));
  shown.set("max_batch_seqs", options.count("max-num-seqs", "max_batch_seqs"));
  shown.values["gpu_memory_utilization"] =
      options.text("gpu-memory-utilization device-memory-utilization", "gpu_memory_utilization");
  if (const std::optional<Count> bytes = options.count("kv-cache-memory-bytes kv-cache-memory"))
    shown.values["kv_memory"] = exact_number(real(*bytes) / gigabyte) + " GB";
  shown.set("block_tokens", options.count("block-size", "block_tokens"));
  shown.set_truth("prefix_cache", options.flag("enable-prefix-caching"));
  if (!options.flag("enable-chunked-prefill").value_or(true))
    shown.set_truth("whole_prompts", true);
  read_vllm_graphs(options, shown);
  read_vllm_draft(options, shown);

  const bool only_offloads = read_vllm_offload(options, shown, ranks);
  const std::string role = only_offloads ? "" : options.text("kv-transfer-config.kv-role");
  if (role == "kv_producer") shown.role = prefill_role;
  if (role == "kv_consumer") shown.role = decode_role;
  if (role == "kv_both") shown.role.reset();
  shown.is_follower =
      options.is_on("headless") ||
      parse_number(
          options.word("node-rank r data-parallel-rank dpn data-parallel-start-rank dpr").text)
              .value_or(0) > 0;
  return shown;
}

}  // namespace

const Dialect& vllm_dialect() {
  static const Dialect dialect{
      "vLLM", "commit 0009a88", write_vllm, read_vllm,
      "master-* n node-rank r dpn dpr data-parallel-* dp[lapbhe] distributed-* "
      "kv-transfer-config.* swap-space "
      "async-scheduling enable-auto-tool-choice *generation-config* headless uds "
      "eplb-config.window-size eplb-config.step-interval vllm-use-v1 vllm-worker-multiproc-method"};
  return dialect;
}

}  // namespace isopleth::serving::launch
