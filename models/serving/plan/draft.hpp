// Puts what drafts for an LLM on the GPUs of its last stage.
#pragma once

#include <functional>

#include "models/serving/cost/deployment.hpp"

namespace isopleth::serving {

struct DraftRequest {
  const Llm& llm;
  Quantization formats;
  Count tokens = 0;
  /// Another LLM that drafts, or else null, and then the LLM's own head does if it has one.
  const Llm* other = nullptr;
  Quantization other_formats{};
  bool has_head = false;
};

using Deploy = std::function<Deployment(const Llm&, const Quantization&, const Layout&)>;

/// What one pass of the draft runs. Its weights and its cache are added to `main`, unless either
/// is infeasible.
Deployment add_draft(Deployment& main, const DraftRequest& request, const Deploy& deploy);

}  // namespace isopleth::serving
