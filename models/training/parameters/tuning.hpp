// How tokens reach their experts, and what the framework does to speed a layer up.
#pragma once

#include "models/training/cost/dispatch.hpp"
#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

class TuningParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<bool> add_switch(const char* name, const char* meaning) const {
    return group_.add<bool>(layer_stage, {.name = name, .meaning = meaning, .fallback = "false"});
  }

  Key<Dispatcher> dispatcher_ = group_.add<Dispatcher>(
      layer_stage,
      {.name = "dispatcher",
       .meaning = "How tokens reach their experts",
       .choices = dispatcher_names.list(),
       .otherwise = "alltoall within a node, deepep between nodes",
       .follows = {"gpu", "gpus_per_island", "gpus_per_node", "tp", "pp", "ep", "etp", "sites"}});
  Key<bool> overlap_dispatch_ = add_switch(
      "overlap_dispatch", "Whether one micro-batch's dispatch runs under another's compute");
  Key<bool> fused_experts_ = add_switch(
      "fused_experts", "Whether the experts' products, activation and scaling are fused");
  Key<double> routing_skew_ = group_.add<double>(
      layer_stage,
      {.name = "routing_skew",
       .meaning = "How far the busiest expert-parallel rank is above the mean; benchmarks force 0",
       .minimum = 0,
       .maximum = most_ways,
       .otherwise = "that of a real run, from the profile and the documents that share the experts",
       .follows = {"profile", "gpus_per_island", "tp", "cp", "pp", "ep", "etp", "seq_len",
                   "document_len", "micro_batch", "sites"},
       .is_circumstance = true});
  Key<GraphCapture> graph_capture_ = group_.add<GraphCapture>(
      layer_stage,
      {.name = "graph_capture",
       .meaning = "What CUDA graphs launch: nothing, all but the routed experts, or everything",
       .choices = graph_capture_names.list(),
       .fallback = "none"});
  Key<bool> compile_ = add_switch("compile", "Whether a compiler fuses element-wise work");
  Key<bool> async_tp_ =
      add_switch("async_tp", "Whether tensor-parallel traffic runs in pieces under its products");

 public:
  explicit TuningParameters(ModelSpec& spec) : group_{spec, "Tuning"} {}

  void read_into(Layout& layout, const Point& point) const {
    layout.tuning = {.dispatcher = point.find(dispatcher_),
                     .graph_capture = point[graph_capture_],
                     .overlap_dispatch = point[overlap_dispatch_],
                     .fused_experts = point[fused_experts_],
                     .compile = point[compile_],
                     .async_tp = point[async_tp_]};
    layout.routing_skew = point.find(routing_skew_);
  }

  void explain_experts(Explanation& result, const Setup& setup) const {
    result.moot_if(setup.experts() == 0, "the LLM has no experts", dispatcher_, overlap_dispatch_,
                   fused_experts_, routing_skew_);
  }

  void explain(Explanation& result, const Layout& layout, const Setup& setup) const {
    if (layout.ep > 1) result.follow(routing_skew_, routing_skew(setup, layout));
    result.follow(dispatcher_, layout.dispatcher());
    result.note_if(
        !layout.tuning.dispatcher && layout.dispatcher() == Dispatcher::deepep,
        "Experts span nodes, so DeepEP is assumed; without it, give dispatcher=alltoall.");
    result.moot_if(setup.experts() > 0 && layout.ep == 1, "ep is 1", dispatcher_, overlap_dispatch_,
                   routing_skew_);
    result.moot_if(!layout.sequence_parallel, "there is no sequence parallelism", async_tp_);
  }
};

}  // namespace isopleth::training
