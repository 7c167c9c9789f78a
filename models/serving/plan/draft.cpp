#include "models/serving/plan/draft.hpp"

#include <algorithm>

namespace isopleth::serving {
namespace {

/// Says why not, if `main` cannot.
std::optional<Infeasible> hold_beside(Deployment& main, const Deployment& draft, Bytes weights) {
  if (main.infeasible || draft.infeasible) return draft.infeasible;
  PipelineStage& last = main.stages.back();
  if (!last.kept_in_window.has_room_for(draft.path.kept_in_window)) return Infeasible::windows;
  const Bytes before = last.weights;
  last.add(draft.path, 1);
  last.weights = before + weights;
  return std::nullopt;
}

Deployment add_other_llm(Deployment& main, const DraftRequest& request, Layout layout,
                         const Deploy& deploy) {
  layout.ep = 1;
  layout.redundant_experts = 0;
  Deployment draft = deploy(*request.other, request.other_formats, layout);
  if (!draft.infeasible) draft.infeasible = hold_beside(main, draft, draft.stages.front().weights);
  return draft;
}

/// Each pass runs one of the LLM's draft layers, which borrow its embedding and vocabulary
/// projection. A head that the config does not list is a layer like the LLM's last.
Deployment add_head(Deployment& main, const DraftRequest& request, const Layout& layout,
                    const Deploy& deploy) {
  Llm head = request.llm;
  const bool is_listed = !head.draft_layers.empty();
  const Quantization formats{
      .nominal = request.formats.nominal,
      .usual = request.formats.in_layer(is_listed ? Quantization::draft_layer
                                                  : std::ssize(head.layers) - 1),
      .head = request.formats.head};
  head.layers = is_listed ? head.draft_layers : std::vector<Layer>{head.layers.back()};
  head.layers.resize(std::min(head.layers.size(), static_cast<std::size_t>(request.tokens)));
  Deployment all = deploy(head, formats, layout);
  all.infeasible = hold_beside(main, all, all.path.dense.bytes + all.path.routed.bytes);
  if (all.infeasible || head.layers.size() == 1) return all;
  head.layers.resize(1);
  return deploy(head, formats, layout);
}

}  // namespace

Deployment add_draft(Deployment& main, const DraftRequest& request, const Deploy& deploy) {
  if (request.other != nullptr ? request.other->vocab != request.llm.vocab : !request.has_head)
    return {.gpu = main.gpu, .layout = main.layout, .infeasible = Infeasible::draft};
  Layout layout = main.layout;
  layout.pp = 1;
  return request.other != nullptr ? add_other_llm(main, request, layout, deploy)
                                  : add_head(main, request, layout, deploy);
}

}  // namespace isopleth::serving
