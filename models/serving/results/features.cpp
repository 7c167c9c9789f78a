#include "models/serving/results/features.hpp"

#include <algorithm>
#include <cmath>

namespace isopleth::serving {

FeatureSpec declared_features() {
  return {.shares = by_enumerator<Bottleneck, FeatureSpec::Feature>(
              {{Bottleneck::weight_reads, {"weight_reads", "reading weights"}},
               {Bottleneck::kv_reads, {"kv_reads", "reading the KV cache"}},
               {Bottleneck::compute, {"compute", "computing"}},
               {Bottleneck::network, {"network", "collectives"}},
               {Bottleneck::overhead, {"overhead", "small kernels and the host"}},
               {Bottleneck::ffn_pool, {"ffn_pool", "the FFN pool"}},
               {Bottleneck::draft, {"draft", "drafting"}},
               {Bottleneck::prefill, {"prefill", "other requests' prompts"}}}),
          .sizes = {{"gpus", "{} GPUs in a replica"},
                    {"hidden", "a hidden size of {}"},
                    {"input_len", "prompts of {} tokens"},
                    {"batch", "a batch of {} sequences"}},
          .kinds = {{"architecture", "{} GPUs", 0.15},
                    {"weights", "{}-bit weights", 0.08},
                    {"llm", "a {} LLM", 0.1},
                    {"engine", "the engine {}", 0.1},
                    {"pools", "{}", 0.1},
                    {"decoding", "{} decoding", 0.1}}};
}

Features features_of(const ClusterPlan& cluster, const Scenario& scenario, const Report& report,
                     const Outcome& outcome) {
  const Outputs& out = declarations().out;
  const PoolPlan& pool = cluster.decode();
  const Deployment& main = pool.main;
  const char* pools =
      scenario.handover ? "prefill and decode pools" : "colocated prefill and decode";
  Features features{
      .sizes = {real(pool.gpus()), main.hidden,
                std::max(1.0,
                         std::round(report.throughput.input_tokens / report.throughput.answers /
                                    real(scenario.load.pattern.rounds))),
                std::max(1.0, std::round(report.batch.decodes))},
      // A profile's plain values are closest to vLLM's.
      .kinds = {main.gpu->architecture, std::to_string(bits_of(main.nominal.format)),
                (pool.ffn ? *pool.ffn : main).has_experts() ? "mixture-of-experts" : "dense",
                std::string(engine_names.of(main.layout.engine.value_or(EngineName::vllm))),
                pool.ffn ? "a pool for FFNs" : pools, pool.draft ? "speculative" : "plain"}};
  const double tpot = outcome.metrics[out.tpot.mean.index];
  for (const MetricKey part : out.tpot_parts)
    features.shares.push_back(tpot > 0 ? std::clamp(outcome.metrics[part.index] / tpot, 0.0, 1.0)
                                       : 0);
  return features;
}

}  // namespace isopleth::serving
