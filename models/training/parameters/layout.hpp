// How an island's GPUs share the work: parallelism, sharding, recomputation and precision.
#pragma once

#include <algorithm>
#include <optional>

#include "models/core/text.hpp"
#include "models/llm/reshape.hpp"
#include "models/training/cost/layout.hpp"
#include "models/training/parameters/stages.hpp"
#include "models/training/parameters/work.hpp"

namespace isopleth::training {

/// What the user has fixed. A site chooses the rest for itself.
struct FixedLayout {
  std::optional<Count> tp, pp, vpp, cp, ep, shard_group;
  std::optional<Schedule> schedule;
  std::optional<Sharding> sharding;
  std::optional<bool> sequence_parallel;
  std::optional<Recompute> recompute;
};

class LayoutParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<Count> add_ways(Stage stage, const char* name, const char* meaning) const {
    return group_.add_count(stage, most_ways, {.name = name, .meaning = meaning, .fallback = "1"});
  }

  Key<Count> tp_ = add_ways(layer_stage, "tp", "Tensor-parallel ranks");
  Key<Count> pp_ = add_ways(layer_stage, "pp", "Pipeline stages in an island");
  Key<Count> vpp_ =
      add_ways(island_stage, "vpp", "Chunks of layers in each stage of an interleaved pipeline");
  Key<Count> cp_ = add_ways(layer_stage, "cp", "Context-parallel ranks, which share each sequence");
  Key<Count> ep_ =
      add_ways(layer_stage, "ep", "Expert-parallel ranks, taken from those of one stage");
  Key<Count> etp_ =
      group_.add_count(layer_stage, most_ways,
                       {.name = "etp",
                        .meaning = "Tensor-parallel ranks inside an expert, whatever tp and cp are",
                        .otherwise = "the largest that divides both tp and a stage's GPUs over ep",
                        .follows = {"gpus_per_island", "tp", "pp", "ep", "sites"}});
  Key<Schedule> schedule_ =
      group_.add<Schedule>(island_stage, {.name = "schedule",
                                          .meaning = "Order of micro-batches in the pipeline",
                                          .choices = schedule_names.list(),
                                          .otherwise = "interleaved if vpp > 1, else 1f1b",
                                          .follows = {"vpp", "sites"}});
  Key<Sharding> sharding_ = group_.add<Sharding>(
      island_stage, {.name = "sharding",
                     .meaning = "What data-parallel ranks divide among themselves",
                     .choices = sharding_names.list(),
                     .fallback = "zero1"});
  Key<Count> shard_group_ = group_.add_count(
      island_stage, most_gpus,
      {.name = "shard_group",
       .meaning = "Data-parallel ranks that share one copy under hsdp",
       .otherwise =
           "the largest that divides both dp * cp and gpus_per_node, or the replicas in a rack",
       .follows = {"gpu", "gpus_per_island", "gpus_per_node", "tp", "cp", "pp", "ep", "sites"}});
  Key<bool> sequence_parallel_ = group_.add<bool>(
      layer_stage, {.name = "sequence_parallel",
                    .meaning = "Whether tensor ranks also divide norms and residuals",
                    .fallback = "true"});
  Key<Recompute> recompute_ = group_.add<Recompute>(
      layer_stage,
      {.name = "recompute",
       .meaning = "What backward computes again: nothing, attention scores, whole layers, or "
                  "all but attention and every other product",
       .choices = recompute_names.list(),
       .fallback = "none"});
  Key<bool> flash_attention_ = group_.add<bool>(
      layer_stage, {.name = "flash_attention",
                    .meaning = "Whether attention is fused and never stores its scores",
                    .fallback = "true"});
  Key<NumberFormat> precision_ =
      group_.add<NumberFormat>(layer_stage, {.name = "precision",
                                             .meaning = "Format of the linear layers' products",
                                             .choices = number_format_names.list(),
                                             .fallback = "bf16"});

 public:
  explicit LayoutParameters(ModelSpec& spec) : group_{spec, "Layout"} {}

  [[nodiscard]] Layout read(const Point& point, const Setup& setup, const Fabric& fabric,
                            const Work& work, Count wan_pp) const {
    Layout layout{.fabric = fabric,
                  .tp = point[tp_],
                  .cp = point[cp_],
                  .pp = point[pp_],
                  .ep = setup.experts() > 0 ? point[ep_] : 1,
                  .etp = setup.experts() > 0 ? point.value_or(etp_, Count{0}) : 0,
                  .wan_pp = wan_pp,
                  .seq_len = work.seq_len,
                  .micro_batch = work.micro_batch,
                  .document_len = work.document_len,
                  .sequence_parallel = point[sequence_parallel_] && point[tp_] > 1,
                  .flash_attention = point[flash_attention_],
                  .framework = setup.framework,
                  .recompute = point[recompute_],
                  .precision = point[precision_]};
    layout.place();
    return layout;
  }

  /// In Megatron-LM, selective recomputation and that of `core_attn` are one setting. In torchtitan
  /// it is by operator, as its own configs choose.
  [[gnu::noinline]] void follow_framework(Layout& layout, const Point& point) const {
    if (layout.recompute == Recompute::full) layout.memory.modules = Modules::none;
    if (layout.framework == Framework::megatron) {
      if (layout.recompute == Recompute::none && has(layout.memory.modules, Module::core_attn))
        layout.recompute = Recompute::selective;
      return;
    }
    if (!point.given(recompute_) && layout.memory.recompute_layers == 0)
      layout.recompute = Recompute::per_op;
    if (!layout.tuning.dispatcher) layout.tuning.dispatcher = Dispatcher::alltoall;
    if (layout.ep == 1 || point.has(etp_)) return;
    layout.etp = 1;
    layout.place();
  }

  /// torchtitan shards all, but a pipeline keeps the weights that it has gathered. To either
  /// framework, a shard group of all the replicas is ZeRO-3.
  [[nodiscard, gnu::noinline]] Sharding framework_sharding(const Point& point,
                                                           const Layout& layout) const {
    if (layout.framework == Framework::torchtitan) {
      if (layout.fabric.gpus == 1) return Sharding::ddp;
      if (!point.given(sharding_)) return layout.pp > 1 ? Sharding::zero2 : Sharding::zero3;
    }
    if (point[sharding_] != Sharding::hsdp) return point[sharding_];
    const Strategy hybrid =
        strategy_for(layout, {.sharding = Sharding::hsdp, .shard_group = point.find(shard_group_)});
    return hybrid.shard_group == layout.replicas().ranks ? Sharding::zero3 : Sharding::hsdp;
  }

  [[nodiscard]] Strategy read_strategy(const Point& point, const Layout& layout) const {
    return strategy_for(layout, {.schedule = point.find(schedule_),
                                 .vpp = point[vpp_],
                                 .sharding = layout.framework ? framework_sharding(point, layout)
                                                              : point[sharding_],
                                 .shard_group = point.find(shard_group_)});
  }

  [[nodiscard]] FixedLayout read_fixed(const Point& point) const {
    return {.tp = point.if_given(tp_),
            .pp = point.if_given(pp_),
            .vpp = point.if_given(vpp_),
            .cp = point.if_given(cp_),
            .ep = point.if_given(ep_),
            .shard_group = point.find(shard_group_),
            .schedule = point.find(schedule_),
            .sharding = point.if_given(sharding_),
            .sequence_parallel = point.if_given(sequence_parallel_),
            .recompute = point.if_given(recompute_)};
  }

  void explain_experts(Explanation& result, const Llm& llm) const {
    result.moot_if(sizes_of(llm).experts == 0, "the LLM has no experts", ep_, etp_);
  }

  void explain(Explanation& result, const Point& point, const Layout& layout) const {
    const Strategy strategy = read_strategy(point, layout);
    result.follow(etp_, layout.expert_tp());
    result.follow(schedule_, strategy.schedule);
    result.follow(sharding_, strategy.sharding);
    result.follow(recompute_, layout.recompute);
    result.moot_if(layout.framework == Framework::torchtitan && layout.fabric.gpus == 1,
                   "there is one GPU", sharding_);
    if (strategy.sharding == Sharding::hsdp) result.follow(shard_group_, strategy.shard_group);
    result.moot_if(layout.tp == 1, "tp is 1", sequence_parallel_);
    result.moot_if(layout.stages() == 1, "there is one stage", vpp_);
    result.moot_if(layout.stages() > 1 &&
                       point.value_or(schedule_, Schedule::interleaved) != Schedule::interleaved,
                   "the schedule is not interleaved", vpp_);
    result.moot_if(point[sharding_] != Sharding::hsdp, "sharding is not hsdp", shard_group_);
  }

  /// A site's own holds unless the parameter is given.
  [[nodiscard]] NumberFormat precision(const Point& point, std::optional<NumberFormat> own) const {
    return own && !point.given(precision_) ? *own : point[precision_];
  }

  void supersede_precision(Explanation& result) const { result.supersede(precision_); }

  static void note_precision(Explanation& result, const Layout& layout, const Gpu& gpu) {
    if (gpu.has(layout.precision)) return;
    std::vector<std::string> formats;
    for (std::size_t i = 0; i < number_format_names.size(); ++i) {
      if (gpu.has(static_cast<NumberFormat>(i))) formats.emplace_back(number_format_names.at(i));
    }
    result.note_if(true, "This GPU has no {}; precision can be {}.",
                   number_format_names.of(layout.precision), join(formats, ", "));
  }

  void explain_with_sites(Explanation& result) const {
    result.supersede(tp_, pp_, vpp_, cp_, ep_, sharding_, sequence_parallel_, recompute_);
  }

  /// For a layout that can run.
  static void note(Explanation& result, const Layout& layout, const Setup& setup) {
    const auto any_block = [&](auto condition) {
      return std::ranges::any_of(setup.summary.groups, condition, &BlockGroup::shape);
    };
    result.caveat_if(
        layout.wan_pp > 1, "wan_pp",
        "For a pipeline across islands the closed form can be off by a third; confirm a plan "
        "with --fidelity event.");
    result.note_if(setup.llm.vocab % layout.tp != 0, "The vocabulary is padded to divide by tp.");
    result.note_if(any_block([&](const BlockShape& shape) {
                     return !shape.caches.empty() && shape.kv_heads < layout.tp;
                   }),
                   "tp exceeds the KV heads, so ranks hold copies of them.");
    const auto is_partial = [](const Cache& cache) {
      return cache.reach.pattern != Reach::Pattern::all;
    };
    result.caveat_if(layout.cp > 1 && any_block([&](const BlockShape& shape) {
                       return shape.state.flops > 0 ||
                              std::ranges::any_of(shape.caches, is_partial);
                     }),
                     "cp",
                     "No measured run has context parallelism over windowed, sparse "
                     "or recurrent layers, and not every framework offers it.");
    result.note_if(nodes_spanned(layout.fabric, layout.tensor_group()) > 1,
                   "Tensor-parallel traffic crosses nodes.");
    result.caveat_if(layout.memory.offload_layers > 0, "offload_layers",
                     "No measured run offloads activations to the host.");
    result.caveat_if(layout.memory.optimizer == Optimizer::muon, "optimizer",
                     "No measured run uses Muon.");
    result.note_if(
        layout.flash_attention && layout.recompute == Recompute::selective,
        "Flash attention stores no scores, so selective recomputation saves almost nothing.");
  }
};

}  // namespace isopleth::training
