// Which decode steps replay a CUDA graph.
#pragma once

#include "models/serving/deploy/engines.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

class GraphParameters {
  ParameterGroup group_;

  Key<bool> cuda_graphs_ = group_.add<bool>(
      setup_stage,
      {.name = "cuda_graphs",
       .meaning =
           "Whether decode steps are padded to a captured graph, or launched kernel by kernel",
       .fallback = "true"});
  Key<Count> max_graph_tokens_ = group_.add_count(
      setup_stage, 1 << 20,
      {.name = "max_graph_tokens",
       .meaning = "Tokens, drafts included, in the largest decode step that has a graph",
       .otherwise = "the engine's, or 512",
       .follows = {"engine", "gpu", "gpu_memory", "tp", "attention_dp", "speculative_tokens"}});

 public:
  explicit GraphParameters(ModelSpec& spec) : group_{spec, "Engine"} {}

  /// Of the largest graph; zero without graphs.
  [[nodiscard]] double tokens(const Point& point, const EngineDefaults& defaults,
                              Count drafts) const {
    if (!point[cuda_graphs_]) return 0;
    return real(point.value_or(max_graph_tokens_, defaults.graph_tokens(drafts)));
  }

  void explain(Explanation& result, const Point& point, double tokens) const {
    if (point[cuda_graphs_]) result.follow(max_graph_tokens_, tokens);
    result.moot_if(!point[cuda_graphs_], "there are no graphs", max_graph_tokens_);
  }
};

}  // namespace isopleth::serving
