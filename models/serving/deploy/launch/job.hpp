// A plan as an engine must be told it: plain values, with every default filled in.
#pragma once

#include "models/core/error.hpp"
#include "models/machine/machine.hpp"
#include "models/serving/deploy/engines.hpp"
#include "models/serving/deploy/launch/checkpoints.hpp"

namespace isopleth::serving::launch {

struct Pool {
  /// "replica", "prefill" or "decode".
  std::string name;
  Role role;
  const Gpu* gpu;
  Machine machine;
  Layout layout;
  Count replicas;
  /// Those that one replica spans, each with as many of its GPUs.
  Count hosts;
  Engine engine;
  EngineDefaults defaults;
  /// Of a rank. There are no graphs at zero.
  Count batch_tokens, graph_tokens;
  double memory_share;
  /// Whether its cache holds the longest context, with room to spare for the model's error.
  bool has_room_for_any_context;

  [[nodiscard]] bool is_colocated() const { return role == Role{}; }
  /// As the user gave it.
  [[nodiscard]] std::string kv_offload() const {
    return fmt::format("kv_offload={:g}GB", engine.host.size * real(layout.gpus()) / gigabyte);
  }
  /// The name that a parameter has for this pool, with its value: "decode_pp=2".
  [[nodiscard]] std::string own(std::string_view parameter, Count value) const {
    return fmt::format("{}{}={}", is_colocated() ? "" : name + "_", parameter, value);
  }
};

enum class Draft : std::uint8_t { none, own_layers, head, other_llm };

struct Job {
  EngineName engine = EngineName::vllm;
  /// The one that prefills first.
  std::vector<Pool> pools{};
  Router router = Router::least_loaded;

  Checkpoint weights{};
  /// As PyTorch names it; empty for the checkpoint's own.
  std::string dtype{};
  /// In each layer, without the redundant ones.
  Count experts = 0;
  /// These are absent where the engine is left to find them.
  std::optional<Count> max_model_len{}, cache_bytes{};
  Count longest_prompt = 0;
  bool two_batch_overlap = false;

  Draft draft = Draft::none;
  Count drafts = 0;
  std::string draft_checkpoint{};

  /// For `eval --from`: each `name=value` of the plan that no flag says.
  std::vector<std::string> unsaid{};
  std::vector<std::string> warnings{}, remarks{};

  /// An engine's own balancer deals only by load among its ranks.
  [[nodiscard]] bool routes_to_ranks() const {
    return pools.front().layout.attention_dp > 1 && engine != EngineName::trtllm &&
           router != Router::least_loaded &&
           (router != Router::round_robin || engine == EngineName::vllm);
  }
  [[nodiscard]] bool has_router() const {
    return pools.size() > 1 || pools.front().replicas > 1 || routes_to_ranks();
  }
  /// Whether there is more than one command to run.
  [[nodiscard]] bool is_fleet() const { return has_router() || pools.front().hosts > 1; }

  /// Throws an `InputError` for the parameters that the engine cannot express.
  void refuse_if(bool condition, std::string_view parameters, std::string_view why) const {
    if (condition)
      throw InputError("{} cannot be launched with {}: {}", engine_names.of(engine), parameters,
                       why);
  }
};

/// The routed experts of a layer, or zero.
Count experts_of(const Llm& llm);

/// A plan without an engine is given vLLM.
Job job_of(PointRequest& plan, const std::string& checkpoint);

}  // namespace isopleth::serving::launch
