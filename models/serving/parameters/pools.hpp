// Disaggregation: pools for prefill, decode and FFNs, and the links between them.
#pragma once

#include <optional>

#include "models/serving/parameters/pool.hpp"

namespace isopleth::serving {

enum class Architecture : std::uint8_t { colocated, pd, af };
inline constexpr auto architecture_names = enum_names<Architecture>(
    {{Architecture::colocated, "colocated"}, {Architecture::pd, "pd"}, {Architecture::af, "af"}});

enum class Transfer : std::uint8_t { whole, layerwise };
inline constexpr auto transfer_names =
    enum_names<Transfer>({{Transfer::whole, "whole"}, {Transfer::layerwise, "layerwise"}});

struct PoolsSettings {
  Architecture architecture = Architecture::colocated;
  Transfer kv_transfer = Transfer::whole;
  /// Where these are absent, the network cards set them.
  std::optional<BytesPerSecond> kv_link, af_link;
  std::optional<Count> ffn_gpus, ffn_ep;
  Count af_micro_batches = 1;
};

class PoolsParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<double> add_link(Stage stage, const char* name, const char* meaning) const {
    return group_.add<double>(
        stage,
        {.name = name,
         .meaning = meaning,
         .unit = "Gb/s",
         .minimum = 1e-6,
         .otherwise =
             "what each GPU attains of nic_bandwidth, or of NVLink where the pools share a rack",
         .follows = {"nic_bandwidth", "gpu", "prefill_gpu", "decode_gpu", "ffn_gpu"}});
  }

  static constexpr double most_micro_batches = 64;

  Key<Architecture> architecture_ = group_.add<Architecture>(
      setup_stage,
      {.name = "architecture",
       .meaning = "One pool; a pool each for prefill and decode; or those with decode split "
                  "into attention and FFN",
       .choices = architecture_names.list(),
       .fallback = "colocated"});

 public:
  PoolParameters prefill{group_, "prefill", "the prefill pool"};
  PoolParameters decode{group_, "decode", "the decode pool; under af, of its attention"};

 private:
  Key<double> kv_link_bandwidth_ =
      add_link(load_stage, "kv_link_bandwidth",
               "What a rank's tp * pp GPUs together attain in sending or receiving KV");
  Key<Transfer> kv_transfer_ = group_.add<Transfer>(
      load_stage, {.name = "kv_transfer",
                   .meaning = "Whether KV leaves when its prompt is done, or as each layer is",
                   .choices = transfer_names.list(),
                   .fallback = "whole"});

 public:
  OwnGpuParameters ffn{group_, "ffn", "the FFN pools"};

 private:
  Key<Count> ffn_gpus_ =
      group_.add_count(setup_stage, most_ways,
                       {.name = "ffn_gpus",
                        .meaning = "GPUs that run the FFNs of each decode replica",
                        .otherwise = "as many as run its attention",
                        .follows = {"tp", "attention_dp", "decode_tp", "decode_attention_dp"}});
  Key<Count> ffn_ep_ =
      group_.add_count(setup_stage, most_ways,
                       {.name = "ffn_ep",
                        .meaning = "Groups of experts among them",
                        .otherwise = "the most that divide both the experts and ffn_gpus",
                        .follows = {"llm", "redundant_experts", "ffn_gpus", "tp", "attention_dp",
                                    "decode_tp", "decode_attention_dp"}});
  Key<Count> af_micro_batches_ = group_.add_count(
      setup_stage, most_micro_batches,
      {.name = "af_micro_batches",
       .meaning = "Micro-batches that pass back and forth between attention and FFN",
       .fallback = "3"});
  Key<double> af_link_bandwidth_ =
      add_link(setup_stage, "af_link_bandwidth", "What one GPU attains in that exchange, each way");

 public:
  explicit PoolsParameters(ModelSpec& spec) : group_{spec, "Pools"} {}

  [[nodiscard]] PoolsSettings read(const Point& point) const {
    const auto link = [&](Key<double> key) {
      return point.has(key) ? std::optional(point[key] * gigabit_per_second) : std::nullopt;
    };
    return {.architecture = point[architecture_],
            .kv_transfer = point[kv_transfer_],
            .kv_link = link(kv_link_bandwidth_),
            .af_link = link(af_link_bandwidth_),
            .ffn_gpus = point.find(ffn_gpus_),
            .ffn_ep = point.find(ffn_ep_),
            .af_micro_batches = point[af_micro_batches_]};
  }

  void explain(Explanation& result, const Point& point) const {
    if (point[architecture_] == Architecture::colocated) {
      const char* because = "the architecture is colocated";
      prefill.explain_unused(result, because);
      decode.explain_unused(result, because);
      result.moot_if(true, because, kv_link_bandwidth_, kv_transfer_);
    }
    if (point[architecture_] == Architecture::af) return;
    const char* because = "the architecture is not af";
    ffn.explain_unused(result, because);
    result.moot_if(true, because, ffn_gpus_, ffn_ep_, af_micro_batches_, af_link_bandwidth_);
  }

  void explain_ffn_pool(Explanation& result, const Deployment& ffns, bool has_draft) const {
    result.follow(ffn_gpus_, ffns.layout.gpus());
    result.follow(ffn_ep_, ffns.layout.ep);
    result.moot_if(!ffns.has_experts(), "the LLM has no experts", ffn_ep_);
    if (!has_draft) decode.layout.explain_no_experts(result, "the FFN pool has the experts");
  }
};

}  // namespace isopleth::serving
