// The replicas, their router, and the settings of each one's inference engine.
#pragma once

#include <cmath>
#include <optional>

#include "models/serving/deploy/engines.hpp"
#include "models/serving/parameters/stages.hpp"
#include "models/serving/plan/fleet.hpp"

namespace isopleth::serving {

/// What one pool has of its own.
struct OwnLimits {
  std::optional<Count> batch_tokens, batch_seqs;
};

inline constexpr double most_sequences = 1 << 20;

class EngineParameters {
  ParameterGroup group_;

  static constexpr double largest_block = 1024;

  Key<Count> replicas_ =
      group_.add_count(load_stage, most_ranks,
                       {.name = "replicas",
                        .meaning = "Copies of the layout, each of tp * attention_dp * pp GPUs",
                        .fallback = "1"});
  Key<Router> router_ =
      group_.add<Router>(load_stage, {.name = "router",
                                      .meaning = "How a request finds its replica and rank",
                                      .choices = router_names.list(),
                                      .fallback = "least_loaded"});
  Key<Scheduler> scheduler_ = group_.add<Scheduler>(
      setup_stage,
      {.name = "scheduler",
       .meaning =
           "Whether prompts share iterations with decodes, as in vLLM, or pause them, as in SGLang",
       .choices = scheduler_names.list(),
       .otherwise = "the profile's, or else the engine's",
       .follows = {"profile", "engine"}});
  Key<Count> max_batch_tokens_ =
      group_.add_count(setup_stage, most_tokens,
                       {.name = "max_batch_tokens",
                        .meaning = "Tokens in one forward pass of a rank",
                        .otherwise = "the profile's, or else the engine's, or 8192",
                        .follows = {"profile", "engine", "gpu", "gpu_memory", "attention_dp"}});
  Key<Count> max_batch_seqs_ =
      group_.add_count(load_stage, most_sequences,
                       {.name = "max_batch_seqs",
                        .meaning = "Requests running on a rank",
                        .otherwise = "the engine's, or 1024, or 256 on a GPU of under 70 GiB",
                        .follows = {"engine", "gpu", "gpu_memory", "prefill_gpu", "decode_gpu"}});
  Key<bool> whole_prompts_ = group_.add<bool>(
      load_stage, {.name = "whole_prompts",
                   .meaning = "Whether a prompt waits for an iteration with room for all of it",
                   .otherwise = "true in TensorRT-LLM",
                   .follows = {"engine"}});
  Key<Count> output_reserve_ = group_.add_count(
      load_stage, whole_answer,
      {.name = "output_reserve",
       .meaning = "Coming tokens of each answer that must have room before a request is admitted",
       .minimum = 0,
       .otherwise = "the engine's, or none, or 512 in a decode pool",
       .follows = {"engine", "architecture"}});
  Key<Count> balance_steps_ = group_.add_count(
      load_stage, most_sequences,
      {.name = "balance_steps",
       .meaning = "The most iterations for which ranks in step hold prompts until each has one",
       .minimum = 0,
       .otherwise = "50 in TensorRT-LLM, or none",
       .follows = {"engine"}});
  Key<double> admission_steps_ = group_.add<double>(
      setup_stage, {.name = "admission_steps",
                    .meaning = "Iterations that a busy rank starts before it sees a new request",
                    .minimum = 0,
                    .maximum = 1000,
                    .otherwise = "the profile's",
                    .follows = {"profile", "engine"}});
  Key<Count> block_tokens_ = group_.add_count(load_stage, largest_block,
                                              {.name = "block_tokens",
                                               .meaning = "Tokens in a block of the KV cache",
                                               .otherwise = "the engine's, or 16",
                                               .follows = {"engine"}});
  Key<bool> prefix_cache_ =
      group_.add<bool>(load_stage, {.name = "prefix_cache",
                                    .meaning = "Whether computed blocks are kept and used again",
                                    .fallback = "true"});
  Key<double> kv_offload_ = group_.add<double>(
      load_stage, {.name = "kv_offload",
                   .meaning = "Host memory of each replica, for the KV that its GPUs evict",
                   .unit = "GB",
                   .minimum = 0,
                   .maximum = 1e12,
                   .fallback = "0 GB"});
  Key<double> kv_offload_bandwidth_ = group_.add<double>(
      load_stage, {.name = "kv_offload_bandwidth",
                   .meaning = "At which each GPU loads its part of that KV from the host",
                   .unit = "GB/s",
                   .minimum = 1e-9,
                   .maximum = 1e9,
                   .otherwise = "the GPU's host_bandwidth",
                   .follows = {"gpu", "prefill_gpu"}});
  Key<double> routing_skew_ = group_.add<double>(
      setup_stage, {.name = "routing_skew",
                    .meaning = "Relative standard deviation of the experts' popularity; 0 is even",
                    .minimum = 0,
                    .maximum = 10,
                    .otherwise = "the profile's",
                    .follows = {"profile"},
                    .is_circumstance = true});

 public:
  explicit EngineParameters(ModelSpec& spec) : group_{spec, "Engine"} {}

  [[nodiscard]] Count replicas(const Point& point) const { return point[replicas_]; }
  [[nodiscard]] std::optional<Count> given_replicas(const Point& point) const {
    return point.if_given(replicas_);
  }
  [[nodiscard]] Router router(const Point& point) const { return point[router_]; }
  [[nodiscard]] bool prefix_cache(const Point& point) const { return point[prefix_cache_]; }

  [[nodiscard]] Bytes kv_offload(const Point& point) const { return point[kv_offload_] * gigabyte; }

  /// For a replica of `gpus`. vLLM and SGLang copy blocks to the host as they compute them, so what
  /// the GPUs hold takes room there too.
  [[nodiscard]] HostTier host_tier(const Point& point, const Deployment& deployment, Count gpus,
                                   const MemoryBudget& memory) const {
    const Bytes size = kv_offload(point) / real(gpus);
    if (size == 0 || memory.per_token() == 0) return {};
    const std::optional<EngineName> engine = deployment.layout.engine;
    const Bytes copies =
        engine == EngineName::vllm || engine == EngineName::sglang ? memory.cache : 0;
    return {.size = size,
            .bandwidth = gigabyte * point.value_or(kv_offload_bandwidth_,
                                                   deployment.gpu->host_bandwidth / gigabyte),
            .tokens = std::max(0.0, size - copies) / memory.per_token()};
  }

  [[nodiscard]] Count block_tokens(const Point& point, const EngineDefaults& defaults) const {
    return point.value_or(block_tokens_, defaults.block_tokens);
  }

  [[nodiscard]] Count max_sequences(const Point& point, const OwnLimits& own,
                                    const EngineDefaults& defaults) const {
    return own.batch_seqs.value_or(point.value_or(max_batch_seqs_, defaults.max_sequences));
  }

  /// The profile's values, over the engine's and under those of parameters.
  [[nodiscard]] Constants over_profile(const Point& point, const Constants& profile,
                                       const OwnLimits& own, const EngineDefaults& defaults) const {
    Constants constants = with_defaults(profile, defaults);
    constants.routing_skew = point.value_or(routing_skew_, constants.routing_skew);
    constants.admission_steps = point.value_or(admission_steps_, constants.admission_steps);
    if (const auto tokens = own.batch_tokens ? own.batch_tokens : point.find(max_batch_tokens_))
      constants.batch_tokens = real(*tokens);
    if (point.has(scheduler_))
      constants.prefill_first = point[scheduler_] == Scheduler::prefill_first ? 1 : 0;
    return constants;
  }

  /// How a pool in this role admits and batches, where `ranks` step together. Its limits and what
  /// it caches are left unset.
  [[nodiscard]] Engine rules(const Point& point, const Constants& constants,
                             const EngineDefaults& defaults, Role role, Count ranks) const {
    const bool mixes = role.prefills && role.decodes;
    return {.scheduler =
                constants.prefill_first > 0 ? Scheduler::prefill_first : Scheduler::chunked_prefill,
            .block_tokens = block_tokens(point, defaults),
            .whole_prompts = point.value_or(whole_prompts_, defaults.whole_prompts),
            .output_reserve =
                role.decodes ? point.value_or(output_reserve_, defaults.output_reserve) : 0,
            .swaps_out = defaults.swaps_out,
            .balance_steps =
                mixes && ranks > 1 ? point.value_or(balance_steps_, defaults.balance_steps) : 0,
            .admission_steps = mixes ? constants.admission_steps : 0};
  }

  /// The deployment and the constants are those of the pool that prefills, and the rest is of the
  /// pool that decodes.
  void explain(Explanation& result, const Deployment& deployment, const Constants& constants,
               const Engine& engine, bool has_many_ranks) const {
    result.follow(scheduler_, engine.scheduler);
    result.follow(whole_prompts_, engine.whole_prompts);
    result.follow(output_reserve_, engine.output_reserve);
    result.follow(balance_steps_, engine.balance_steps);
    result.follow(admission_steps_, std::round(100 * constants.admission_steps) / 100);
    result.follow(block_tokens_, engine.block_tokens);
    result.follow(routing_skew_, constants.routing_skew);
    result.moot_if(!deployment.has_experts(), "the LLM has no experts", routing_skew_);
    result.moot_if(!has_many_ranks, "there is one rank", router_);
  }

  /// Where there are pools, each gives its own.
  void explain_limits(Explanation& result, double batch_tokens, Count batch_seqs) const {
    result.follow(max_batch_tokens_, std::floor(batch_tokens));
    result.follow(max_batch_seqs_, batch_seqs);
  }

  void explain_lone_ranks(Explanation& result) const {
    result.moot_if(true, "no ranks share experts", balance_steps_);
  }

  void explain_no_reuse(Explanation& result, const char* because) const {
    result.moot_if(true, because, prefix_cache_, kv_offload_, kv_offload_bandwidth_);
  }

  /// For the pool that prefills, where its KV could be used again.
  void explain_offload(Explanation& result, const Point& point, const Engine& engine) const {
    const HostTier& host = engine.host;
    const bool is_asked = kv_offload(point) > 0;
    result.moot_if(!is_asked, "there is no kv_offload", kv_offload_bandwidth_);
    result.moot_if(is_asked && host.size == 0, "there is no prefix_cache", kv_offload_,
                   kv_offload_bandwidth_);
    if (host.size == 0) return;
    result.follow(kv_offload_bandwidth_, host.bandwidth / gigabyte);
    result.note_if(host.tokens == 0,
                   "kv_offload adds nothing: this engine keeps a copy of the GPUs' cache in the "
                   "host, so it must be larger than that.");
  }

  void explain_scaling(Explanation& result, const Point& point) const {
    if (!point.given(replicas_)) result.supersede(replicas_);
  }

  void explain_pools(Explanation& result, bool each_has_replicas, const OwnLimits& prefill,
                     const OwnLimits& decode) const {
    const char* because = "each pool has its own";
    result.moot_if(each_has_replicas, because, replicas_);
    result.moot_if(prefill.batch_tokens && decode.batch_tokens, because, max_batch_tokens_);
    result.moot_if(prefill.batch_seqs && decode.batch_seqs, because, max_batch_seqs_);
    result.moot_if(true, "prompts and decodes have pools of their own", balance_steps_,
                   admission_steps_);
  }
};

}  // namespace isopleth::serving
