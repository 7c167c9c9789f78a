// How a replica is spread over its GPUs, and how one pool's replicas may differ.
#pragma once

#include <optional>

#include "models/serving/cost/deployment.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

/// What one pool has of its own.
struct OwnLayout {
  std::optional<Count> tp, pp, ep, attention_dp;

  /// `tp` and `attention_dp` together say how large a stage is, so a pool takes both or neither.
  [[nodiscard]] bool has_own_stage() const { return tp || attention_dp; }

  [[nodiscard]] Layout over(Layout layout) const {
    if (has_own_stage()) {
      layout.tp = tp.value_or(1);
      layout.attention_dp = attention_dp.value_or(1);
    }
    layout.pp = pp.value_or(layout.pp);
    layout.ep = ep.value_or(layout.ep);
    layout.may_widen_ep = layout.may_widen_ep && !ep;
    return layout;
  }
};

class LayoutParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<Count> add_ways(const char* name, const char* meaning) const {
    return group_.add_count(setup_stage, most_ways,
                            {.name = name, .meaning = meaning, .fallback = "1"});
  }

  Key<Count> tp_ = add_ways("tp", "Tensor-parallel GPUs in a rank");
  Key<Count> attention_dp_ = add_ways(
      "attention_dp", "Ranks with requests and a KV cache of their own, which share the experts");
  Key<Count> ep_ = add_ways("ep", "Groups of experts, among the tp * attention_dp GPUs of a stage");
  Key<Count> pp_ = add_ways("pp", "Pipeline stages");
  Key<Count> redundant_experts_ = group_.add_count(
      setup_stage, most_ways,
      {.name = "redundant_experts",
       .meaning = "Copies of busy experts in each layer, which even out the groups; ep must divide "
                  "them with the rest",
       .minimum = 0,
       .fallback = "0"});

 public:
  explicit LayoutParameters(ModelSpec& spec) : group_{spec, "Layout"} {}

  [[nodiscard]] Layout read(const Point& point, CacheFormat cache,
                            std::optional<EngineName> engine) const {
    return {.tp = point[tp_],
            .pp = point[pp_],
            .ep = point[ep_],
            .attention_dp = point[attention_dp_],
            .cache = cache,
            .redundant_experts = point[redundant_experts_],
            .engine = engine,
            .may_widen_ep = engine && !point.given(ep_)};
  }

  /// For a model that sets it itself.
  void give_tp(PointValues& values, Count tp) const { values.give(tp_.index, real(tp)); }

  void explain(Explanation& result, const Deployment& deployment) const {
    result.moot_if(!deployment.has_experts(), "the LLM has no experts", ep_, redundant_experts_);
    if (deployment.layout.may_widen_ep && deployment.layout.ep > 1)
      result.follow(ep_, deployment.layout.ep);
  }

  void explain_pools(Explanation& result, const OwnLayout& prefill, const OwnLayout& decode) const {
    const char* because = "each pool has its own";
    result.moot_if(prefill.has_own_stage() && decode.has_own_stage(), because, tp_, attention_dp_);
    result.moot_if(prefill.pp && decode.pp, because, pp_);
    result.moot_if(prefill.ep && decode.ep, because, ep_);
  }

  static void note(Explanation& result, const Deployment& deployment) {
    if (deployment.infeasible) return;
    result.caveat_if(deployment.layout.pp > 1, "pp", "Few measured runs serve through a pipeline.");
    result.caveat_if(deployment.layout.tp > deployment.fabric.gpus_per_node, "tp",
                     "No measured run has tensor parallelism across nodes.");
    result.note_if(deployment.layout.may_widen_ep && deployment.layout.ep > 1,
                   "The engine cannot load slices of these experts, so ep is taken to be {}: start "
                   "it with expert parallelism.",
                   deployment.layout.ep);
    constexpr double rounding = 1e-6;
    result.note_if(deployment.stage_imbalance > 1 + rounding,
                   "The stages differ in their layers; the heaviest sets the pace.");
    const WeightFormat format = deployment.nominal.format;
    const bool is_converted =
        bits_of(format) == 16
            ? !deployment.gpu->has(format == WeightFormat::fp16 ? NumberFormat::fp16
                                                                : NumberFormat::bf16)
            : deployment.path.dense.unpacked + deployment.path.routed.unpacked > 0;
    result.note_if(is_converted,
                   "The GPU does not compute in weight_dtype, or the checkpoint is not made for "
                   "that: the weights are unpacked, and run at "
                   "the {} rate.",
                   number_format_names.of(deployment.gpu->sixteen_bits()));
  }
};

/// Named as in "prefill_tp", for the `pool` that `words` describe.
class OwnLayoutParameters {
 public:
  OwnLayoutParameters(const ParameterGroup& group, const std::string& pool,
                      const std::string& words) {
    const auto add = [&](const std::string& name, const char* partner = nullptr) {
      Parameter parameter{.name = fmt::format("{}_{}", pool, name),
                          .meaning = fmt::format("The {} of {}", name, words),
                          .otherwise = name,
                          .follows = {name}};
      if (partner != nullptr) {
        parameter.follows.push_back(fmt::format("{}_{}", pool, partner));
        parameter.otherwise += fmt::format(", or 1 beside {}", parameter.follows.back());
      }
      return group.add_count(setup_stage, most_ways, std::move(parameter));
    };
    tp_ = add("tp", "attention_dp");
    pp_ = add("pp");
    ep_ = add("ep");
    attention_dp_ = add("attention_dp", "tp");
  }

  [[nodiscard]] OwnLayout read(const Point& point) const {
    return {point.find(tp_), point.find(pp_), point.find(ep_), point.find(attention_dp_)};
  }

  void explain(Explanation& result, const Layout& layout) const {
    result.follow(tp_, layout.tp);
    result.follow(attention_dp_, layout.attention_dp);
  }

  void explain_unused(Explanation& result, const char* because) const {
    result.moot_if(true, because, tp_, pp_, ep_, attention_dp_);
  }

  void explain_no_experts(Explanation& result, const char* because) const {
    result.moot_if(true, because, ep_);
  }

 private:
  Key<Count> tp_{}, pp_{}, ep_{}, attention_dp_{};
};

}  // namespace isopleth::serving
