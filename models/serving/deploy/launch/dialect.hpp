// One engine's words for a server: how to write them, and how to read them.
// docs/guides/launch-serving.md names the sources that they were checked against.
#pragma once

#include <cmath>

#include "models/core/text.hpp"
#include "models/serving/deploy/launch/job.hpp"
#include "models/serving/deploy/launch/options.hpp"

namespace isopleth::serving::launch {

/// As the shell reads it. In a fleet it may use $host and $port; and over several hosts $node_rank
/// and $head, or $slots if it `starts_all_hosts`.
struct ServerCommand {
  /// What comes before the flags, a line each.
  std::vector<std::string> start{};
  std::vector<std::string> flags{};
  /// What the hosts after a replica's first add.
  std::string follower_flag{};
  bool starts_all_hosts = false;
  /// A file that it reads.
  std::string config_name{}, config{};
  std::vector<std::string> remarks{};

  template <class Value>
  void add(std::string_view flag, const Value& value) {
    flags.push_back(fmt::format("{} {}", flag, value));
  }
  void add_if(bool condition, std::string_view flag) {
    if (condition) flags.emplace_back(flag);
  }
  void add_ways(std::string_view flag, Count ways) {
    if (ways > 1) add(flag, ways);
  }
};

/// What the options of one server say.
struct Shown {
  /// By the names of a colocated plan's parameters.
  NamedValues values{};
  NamedWeights weights{};
  /// Absent for a server that passes KV on or receives it, and does not say which.
  std::optional<Role> role = Role{};
  /// Whether it only joins a replica that another command starts.
  bool is_follower = false;
  /// Of an LLM that drafts.
  std::string draft_checkpoint{};
  /// Experts and their copies, where the engine counts them together.
  std::optional<Count> expert_slots{};
  /// Whether tokens go only to the GPUs of their experts, as the model has it.
  bool has_all_to_all = true;
  /// Options that were looked at, and have an effect that the plan lacks.
  std::vector<std::string> unmodelled{};

  void set(const char* parameter, std::optional<Count> value, Count times = 1) {
    if (value) values[parameter] = exact_number(real(*value) * real(times));
  }
  /// For a whole replica.
  void set_host_cache(Bytes size) {
    if (size > 0) values["kv_offload"] = exact_number(std::round(size) / gigabyte) + "GB";
  }
  void set_truth(const char* parameter, std::optional<bool> value) {
    if (value) values[parameter] = *value ? "true" : "false";
  }
};

struct Dialect {
  const char* title;
  const char* version;
  /// Refuses what the engine cannot express.
  ServerCommand (*write)(const Job& job, const Pool& pool);
  Shown (*read)(Options& options);
  /// Globs for its own options that change neither speed nor memory.
  const char* harmless;
};

const Dialect& vllm_dialect();
const Dialect& sglang_dialect();
const Dialect& trtllm_dialect();
const Dialect& dialect_of(EngineName engine);

/// What SGLang's options say both as they are typed and as its server reports them.
NamedValues sglang_basics(Options& options);

inline constexpr Role prefill_role{.decodes = false};
inline constexpr Role decode_role{.prefills = false};

/// The kv_dtype for an engine's name of it; empty for the checkpoint's own.
inline std::string kv_dtype_named(const std::string& name) {
  if (name.empty() || name == "auto") return "";
  if (name.starts_with("fp8")) return "fp8";
  if (name == "bf16" || name == "bfloat16") return "bf16";
  if (name == "float16") return "fp16";
  throw InputError("a KV cache in {} is not modelled; only fp8 and 16 bits are", name);
}

/// vLLM and SGLang differ only in their name for a cache in FP8.
inline void add_formats(ServerCommand& command, const Job& job, const Pool& pool, const char* fp8) {
  const bool is_fp8 = pool.layout.cache == CacheFormat::fp8;
  if (!job.dtype.empty()) command.add("--dtype", job.dtype);
  command.add_if(job.weights.is_quantized_on_loading, "--quantization fp8");
  if (is_fp8 || job.weights.has_fp8_cache)
    command.add("--kv-cache-dtype", is_fp8 ? fp8 : "bfloat16");
}

/// For an engine that counts its graphs in sequences.
inline Count graph_sequences(const Job& job, const Pool& pool) {
  job.refuse_if(pool.graph_tokens % (1 + job.drafts) != 0,
                fmt::format("max_graph_tokens={}", pool.graph_tokens),
                "its graphs hold whole sequences; give a multiple of 1 + speculative_tokens");
  return pool.graph_tokens / (1 + job.drafts);
}

/// Whether the experts' traffic needs kernels that the engine does not choose by itself.
inline bool wants_all_to_all(const Job& job, const Pool& pool) {
  const Layout& layout = pool.layout;
  return layout.attention_dp > 1 && layout.ep == layout.stage_gpus() &&
         (layout.stage_gpus() > pool.machine.server() || job.two_batch_overlap);
}

inline bool runs_deep_ep(const Gpu& gpu) {
  return gpu.architecture == "hopper" || gpu.architecture == "blackwell";
}

inline constexpr const char* no_deep_ep =
    "The prediction has all-to-all kernels for the experts. DeepEP is not for this GPU, so name "
    "the engine's backend that is.";

}  // namespace isopleth::serving::launch
