#include "models/serving/deploy/launch/dialect.hpp"
#include "models/serving/deploy/launch/hosts.hpp"

namespace isopleth::serving::launch {
namespace {

void refuse_for_sglang(const Job& job, const Pool& pool) {
  const Engine& engine = pool.engine;
  const Layout& layout = pool.layout;
  job.refuse_if(engine.balance_steps > 0, fmt::format("balance_steps={}", engine.balance_steps),
                "its ranks do not wait for each other's prompts by that rule");
  job.refuse_if(pool.is_colocated() && engine.output_reserve != pool.defaults.output_reserve,
                fmt::format("output_reserve={}", engine.output_reserve),
                "only a decode pool's reserve has a flag");
  job.refuse_if(job.drafts > 0 && layout.pp > 1,
                "speculative_tokens and " + pool.own("pp", layout.pp),
                "it does not speculate through a pipeline");
  job.refuse_if(job.drafts > 0 && engine.scheduler == Scheduler::chunked_prefill,
                "speculative_tokens and scheduler=chunked_prefill",
                "it does not mix prompts with drafts");
  job.refuse_if(layout.attention_dp > 1 && layout.ep > 1 && layout.expert_ways() > 1 &&
                    layout.stage_gpus() > pool.machine.server(),
                pool.own("ep", layout.ep),
                "between hosts, its all-to-all kernels need ep = tp * attention_dp");
  job.refuse_if(job.draft == Draft::other_llm && layout.attention_dp > 1,
                "draft_llm and " + pool.own("attention_dp", layout.attention_dp),
                "another LLM drafts only for one rank");
  job.refuse_if(
      pool.role.prefills && !engine.whole_prompts && pool.batch_tokens % engine.block_tokens != 0,
      fmt::format("block_tokens={}", engine.block_tokens), "that must divide max_batch_tokens");
  job.refuse_if(
      pool.role.prefills && engine.whole_prompts && engine.scheduler == Scheduler::chunked_prefill,
      "whole_prompts=true and scheduler=chunked_prefill", "only chunks are mixed with decodes");
  if (engine.host.size > 0) {
    job.refuse_if(std::llround(engine.host.size) % std::llround(gigabyte) != 0, pool.kv_offload(),
                  fmt::format("it takes whole gigabytes for each GPU; give a multiple of {} GB",
                              layout.gpus()));
    job.refuse_if(engine.host.tokens == 0, pool.kv_offload(),
                  "that must be larger than the KV cache of the replica's GPUs");
  }
  job.refuse_if(
      pool.role == decode_role && layout.pp > 1 && layout.pp != job.pools.front().layout.pp,
      pool.own("pp", layout.pp), "that must be 1 or the prefill pool's");
}

/// Its tensor parallelism counts the ranks of attention too.
void add_sglang_layout(ServerCommand& command, const Job& job, const Pool& pool) {
  const Layout& layout = pool.layout;
  command.add("--tp-size", layout.stage_gpus());
  command.add_ways("--pp-size", layout.pp);
  command.add_ways("--ep-size", layout.ep);
  if (layout.redundant_experts > 0)
    command.add("--enable-eplb --ep-num-redundant-experts", layout.redundant_experts);
  if (layout.attention_dp == 1) return;

  command.add("--enable-dp-attention --enable-dp-lm-head --dp-size", layout.attention_dp);
  command.add_if(layout.tp == 1, "--moe-dense-tp-size 1");
  command.add("--load-balance-method",
              job.router == Router::round_robin ? "round_robin" : "total_requests");
  command.add_if(job.two_batch_overlap, "--enable-two-batch-overlap");
  if (!wants_all_to_all(job, pool)) return;
  if (!runs_deep_ep(*pool.gpu)) {
    command.remarks.emplace_back(no_deep_ep);
    return;
  }
  const char* mode = pool.role.prefills ? "normal" : "low_latency";
  command.add("--moe-a2a-backend deepep --deepep-mode", pool.is_colocated() ? "auto" : mode);
  if (!pool.role.decodes) return;
  constexpr Count usual_dispatch = 128;
  constexpr Count largest_dispatch = 1024;
  const Count tokens = std::max(pool.graph_tokens, pool.engine.max_sequences * (1 + job.drafts));
  command.start.insert(command.start.begin(),
                       fmt::format("SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK={}",
                                   std::clamp(tokens, usual_dispatch, largest_dispatch)));
  if (tokens > largest_dispatch)
    command.remarks.push_back(fmt::format(
        "DeepEP takes at most {} tokens of a rank in a decode step, drafts included. Lower "
        "max_batch_seqs and max_graph_tokens if a step could have more.",
        largest_dispatch));
}

/// Its limits are for a whole replica, and its ranks share them out.
void add_sglang_limits(ServerCommand& command, const Job& job, const Pool& pool) {
  constexpr Count usual_prefill_tokens = 16384;
  const Engine& engine = pool.engine;
  const Count ranks = pool.layout.attention_dp;
  const bool is_whole = pool.role.prefills && engine.whole_prompts;
  if (job.max_model_len) command.add("--context-length", *job.max_model_len);
  command.add("--chunked-prefill-size", is_whole ? -1 : pool.batch_tokens * ranks);
  if (is_whole || pool.batch_tokens > usual_prefill_tokens)
    command.add("--max-prefill-tokens", pool.batch_tokens);
  command.add("--max-running-requests", engine.max_sequences * ranks);
  command.add("--mem-fraction-static", pool.memory_share);
  if (engine.block_tokens != pool.defaults.block_tokens)
    command.add("--page-size", engine.block_tokens);
  command.add_if(engine.scheduler == Scheduler::chunked_prefill, "--enable-mixed-chunk");
  command.add_if(pool.role.prefills && !engine.prefix_cache, "--disable-radix-cache");
  if (engine.host.size > 0)
    command.add("--enable-hierarchical-cache --hicache-size",
                std::llround(engine.host.size / gigabyte));
  command.add_if(pool.graph_tokens == 0, "--disable-decode-cuda-graph");
  if (pool.graph_tokens > 0 && pool.graph_tokens != pool.defaults.graph_tokens(job.drafts))
    command.add("--cuda-graph-max-bs-decode", graph_sequences(job, pool));
  if (engine.output_reserve != pool.defaults.output_reserve && pool.role == decode_role)
    command.add("--num-reserved-decode-tokens", engine.output_reserve);
}

ServerCommand write_sglang(const Job& job, const Pool& pool) {
  refuse_for_sglang(job, pool);
  ServerCommand command{.start = {"python3 -m sglang.launch_server"}};
  command.add("--model-path", shell_word(job.weights.name));
  add_formats(command, job, pool, "fp8_e4m3");
  add_sglang_layout(command, job, pool);
  add_sglang_limits(command, job, pool);
  if (job.drafts > 0) {
    const char* other = job.draft == Draft::head ? "EAGLE3" : "STANDALONE";
    command.add("--speculative-algorithm", job.draft == Draft::own_layers ? "EAGLE" : other);
    if (job.draft != Draft::own_layers)
      command.add("--speculative-draft-model-path", shell_word(job.draft_checkpoint));
    command.add("--speculative-num-steps", job.drafts);
    command.add("--speculative-eagle-topk 1 --speculative-num-draft-tokens", job.drafts + 1);
  }
  if (!pool.is_colocated()) command.add("--disaggregation-mode", pool.name);
  if (pool.role == prefill_role)
    command.add("--disaggregation-bootstrap-port",
                fmt::format("$((port + {}))", Placed::side_port_offset));
  if (pool.hosts > 1)
    command.add(
        "--nnodes",
        fmt::format(R"({} --node-rank "$node_rank" --dist-init-addr "$head:5000")", pool.hosts));
  return command;
}

/// The ranks of attention in a replica.
Count sglang_ranks(Options& options) {
  return options.is_on("enable-dp-attention")
             ? options.ways("dp-size dp data-parallel-size", "attention_dp")
             : 1;
}

/// The tokens that it drafts.
Count read_sglang_draft(Options& options, Shown& shown) {
  const std::string algorithm = options.text("speculative-algorithm speculative-algo");
  const std::string model =
      options.word("speculative-draft-model-path speculative-draft-model speculative-draft").text;
  if (algorithm.empty()) {
    shown.values.erase("speculative_tokens");
    return 0;
  }
  options.refuse_over("speculative-eagle-topk", 1, "a tree of drafts");
  if (lower_case(algorithm) == "standalone") {
    shown.draft_checkpoint = model;
  } else if (index_of(split("eagle eagle3 nextn"), lower_case(algorithm))) {
    shown.set_truth("draft_head", true);
  } else {
    throw InputError(
        "the speculative algorithm {} is not modelled; NEXTN, EAGLE, EAGLE3 and STANDALONE are",
        algorithm);
  }
  if (options.mentions("speculative-num-steps"))
    return options.ways("speculative-num-steps", "speculative_tokens");
  if (!options.stand_ins.contains("speculative_tokens"))
    throw InputError(
        "without --speculative-num-steps, SGLang chooses its drafts by the LLM; give "
        "speculative_tokens=N as its log shows it");
  return std::stoll(options.stand_ins.at("speculative_tokens"));
}

void read_sglang_limits(Options& options, Shown& shown, Count drafts) {
  constexpr Count usual_prefill_tokens = 16384;
  constexpr Count requests_when_speculating = 48;
  const Count ranks = sglang_ranks(options);
  const std::optional<Count> chunk =
      options.count("chunked-prefill-size chunked-prefill", ranks == 1 ? "max_batch_tokens" : "");
  const std::optional<Count> most = options.count("max-prefill-tokens", "max_batch_tokens");
  if (chunk && *chunk > 0) {
    shown.set("max_batch_tokens", std::min(*chunk / ranks, most.value_or(*chunk)));
  } else if (chunk) {
    shown.set_truth("whole_prompts", true);
    shown.set("max_batch_tokens", most.value_or(usual_prefill_tokens));
  } else if (most) {
    shown.unmodelled.emplace_back("--max-prefill-tokens");
  }
  std::optional<Count> requests =
      options.count("max-running-requests", ranks == 1 ? "max_batch_seqs" : "");
  if (!requests && drafts > 0) requests = requests_when_speculating;
  if (requests) shown.set("max_batch_seqs", std::max<Count>(1, *requests / ranks));

  shown.set("max_model_len", options.count("context-length context-len", "max_model_len"));
  shown.values["gpu_memory_utilization"] =
      options.text("mem-fraction-static mem-fraction mem-frac", "gpu_memory_utilization");
  shown.set("block_tokens", options.count("page-size", "block_tokens"));
  shown.set("max_graph_tokens", options.largest("cuda-graph-bs cuda-graph-bs-decode"), 1 + drafts);
  shown.set(
      "max_graph_tokens",
      options.count("cuda-graph-max-bs cuda-graph-max-bs-decode cuda-graph-config.decode.max-bs"),
      1 + drafts);
  if (options.is_on("enable-mixed-chunk")) shown.values["scheduler"] = "chunked_prefill";
}

/// Its size is for each GPU.
void read_sglang_offload(Options& options, Shown& shown) {
  if (!options.is_on("enable-hierarchical-cache")) return;
  const Count size = options.count("hicache-size").value_or(0);
  const Count gpus =
      std::stoll(shown.values.at("tp")) * std::stoll(shown.values.at("pp")) * sglang_ranks(options);
  shown.set_host_cache(real(size * gpus) * gigabyte);
  if (size == 0 && !options.stand_ins.contains("kv_offload"))
    shown.unmodelled.emplace_back(
        "--enable-hierarchical-cache without --hicache-size (give kv_offload as its log shows it)");
}

Shown read_sglang(Options& options) {
  Shown shown{.values = sglang_basics(options),
              .weights = {.checkpoint = options.word("model-path model").text,
                          .quantization = options.text("quantization quant", "weight_dtype"),
                          .dtype = options.text("dtype")}};
  options.refuse_over("dcp-size decode-context-parallel-size", 1, "context parallelism");
  options.refuse_over("attn-cp-size attention-context-parallel-size", 1, "context parallelism");
  options.refuse_over("cpu-offload-gb", 0, "keeping weights in the host's memory");
  read_sglang_limits(options, shown, read_sglang_draft(options, shown));
  read_sglang_offload(options, shown);

  // Each all-to-all backend gives every GPU whole experts.
  const std::string backend = options.text("moe-a2a-backend");
  shown.has_all_to_all =
      options.is_on("enable-deepep-moe") || (!backend.empty() && backend != "none");
  if (options.is_on("enable-ep-moe") || shown.has_all_to_all)
    shown.set("ep", std::stoll(shown.values.at("tp")), sglang_ranks(options));
  shown.set("redundant_experts", options.count("ep-num-redundant-experts", "redundant_experts"));
  shown.set_truth("two_batch_overlap", options.flag("enable-two-batch-overlap"));
  const bool is_by_load = options.text("load-balance-method").starts_with("total_") ||
                          options.text("load-balance-method") == "shortest_queue";
  if (options.ways("dp-size dp data-parallel-size", "replicas") > 1 && !is_by_load)
    shown.values["router"] = "round_robin";

  const std::string mode = options.text("disaggregation-mode");
  if (mode == "prefill") shown.role = prefill_role;
  if (mode == "decode") {
    shown.role = decode_role;
    shown.set("output_reserve", options.count("num-reserved-decode-tokens", "output_reserve"));
  }
  shown.is_follower = parse_number(options.word("node-rank").text).value_or(0) > 0;
  return shown;
}

}  // namespace

NamedValues sglang_basics(Options& options) {
  Shown shown;
  const Count ranks = sglang_ranks(options);
  const Count gpus = options.ways("tp-size tp tensor-parallel-size", ranks == 1 ? "tp" : "");
  if (gpus % ranks != 0)
    throw InputError("a dp-size of {} does not divide the tp-size of {}", ranks, gpus);
  shown.set("tp", gpus / ranks);
  if (ranks > 1) {
    shown.set("attention_dp", ranks);
  } else {
    shown.set("replicas", options.ways("dp-size dp data-parallel-size", "replicas"));
  }
  shown.set("pp", options.ways("pp-size pp pipeline-parallel-size", "pp"));
  shown.set("ep", options.count("ep-size ep expert-parallel-size", "ep"));
  shown.values["kv_dtype"] = kv_dtype_named(options.text("kv-cache-dtype", "kv_dtype"));
  if (const auto steps = options.count("speculative-num-steps", "speculative_tokens"); steps > 0)
    shown.set("speculative_tokens", steps);
  if (options.is_on("disable-radix-cache")) shown.set_truth("prefix_cache", false);
  if (options.is_on("disable-cuda-graph") || options.is_on("disable-decode-cuda-graph") ||
      options.text("cuda-graph-backend-decode cuda-graph-config.decode.backend") == "disabled")
    shown.set_truth("cuda_graphs", false);
  return shown.values;
}

const Dialect& sglang_dialect() {
  static const Dialect dialect{
      "SGLang", "commit 001067f", write_sglang, read_sglang,
      "dist-init* nccl-init-addr base-gpu-id device warmups skip-server-warmup enable-cache-report "
      "disaggregation-transfer-backend disaggregation-ib-device enable-dp-lm-head "
      "moe-dense-tp-size "
      "deepep-mode enable-eplb speculative-num-draft-tokens sglang-deepep-num-max-dispatch-*"};
  return dialect;
}

}  // namespace isopleth::serving::launch
