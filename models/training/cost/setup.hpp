// The first stage: which LLM is trained, on which GPU, with which software.
#pragma once

#include "models/core/evidence.hpp"
#include "models/llm/llm.hpp"
#include "models/machine/gpu.hpp"
#include "models/training/constants.hpp"
#include "models/training/cost/framework.hpp"
#include "models/training/cost/layer_list.hpp"

namespace isopleth::training {

struct Setup {
  Llm llm;
  LlmSummary summary;
  LayerList layer_list;
  const Gpu* gpu = nullptr;
  Constants constants{};
  EvidenceAt evidence{};
  /// Whether a profile has figures for this GPU's architecture.
  bool gpu_is_profiled = false;
  /// Empty for none in particular.
  std::optional<Framework> framework{};

  /// Without the draft layers.
  [[nodiscard]] Count layers() const { return layer_list.own_layers(); }
  /// With them.
  [[nodiscard]] double trained_parameters() const {
    return summary.parameters + layer_list.draft_parameters;
  }
  /// Zero for a dense LLM.
  [[nodiscard]] Count experts() const { return layer_list.most_experts; }
};

}  // namespace isopleth::training
