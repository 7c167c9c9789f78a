// What each inference engine does unless it is told otherwise.
// models/serving/README.md names the sources.
#pragma once

#include "models/machine/gpu.hpp"
#include "models/serving/constants.hpp"
#include "models/serving/cost/engine.hpp"
#include "models/serving/cost/layout.hpp"

namespace isopleth::serving {

/// Names are as in `Engine`.
struct EngineDefaults {
  Scheduler scheduler = Scheduler::chunked_prefill;
  bool whole_prompts = false;
  Count batch_tokens = 8192;
  Count max_sequences = 0;
  Count block_tokens = 16;
  /// The largest decode step that has a graph: in tokens, or in sequences whatever they draft.
  Count largest_graph = 512;
  bool graphs_count_sequences = false;
  Count output_reserve = 0;
  bool swaps_out = false;
  Count balance_steps = 0;

  [[nodiscard]] Count graph_tokens(Count drafts) const {
    return largest_graph * (graphs_count_sequences ? 1 + drafts : 1);
  }
};

/// For the engine that `layout` names, in a pool with this role, on GPUs with this much memory.
EngineDefaults engine_defaults(const Layout& layout, Role role, const Gpu& gpu, Bytes memory);

/// Fills in the constants that a profile leaves to the engine.
Constants with_defaults(Constants constants, const EngineDefaults& defaults);

}  // namespace isopleth::serving
