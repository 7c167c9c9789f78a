// The replica that `floor` describes, with any draft beside the LLM.
#pragma once

#include "models/serving/cost/iteration.hpp"
#include "models/serving/floor/resources.hpp"
#include "models/serving/plan/setup.hpp"

namespace isopleth::serving {

struct FloorReplica {
  Pass main, draft;
  Speculation speculation;
  Constants constants{};
  double graph_tokens = 0;

  FloorReplica(const SetupSources& setup, const Point& point)
      : main{setup.deployment(point)}, speculation(setup.speculation(point)) {
    Deployment& llm = main.deployment;
    const EngineDefaults defaults = setup.defaults(point, llm);
    constants = with_defaults(constants_from(setup.constants(point)), defaults);
    graph_tokens = setup.graph_tokens(point, defaults);
    if (speculation.drafts() > 0 && !llm.infeasible) {
      draft.deployment =
          add_draft(llm, setup.draft(point),
                    [&](const Llm& part, const Quantization& formats, const Layout& layout) {
                      return setup.deployment(point, part, formats, *llm.gpu, layout);
                    });
      llm.infeasible = draft.deployment.infeasible;
    }
    for (Pass* pass : {&main, &draft}) {
      if (llm.infeasible || pass->deployment.gpu == nullptr) continue;
      pass->exchanges =
          exchanges_on(with_latency(pass->deployment.fabric, constants), pass->deployment);
    }
  }

  [[nodiscard]] MemoryBudget memory(const SetupSources& setup, const Point& point,
                                    Count context) const {
    MemorySettings settings = setup.memory(point, main.deployment);
    settings.context = real(context);
    settings.graph_tokens = graph_tokens;
    return memory_budget(main.deployment, settings, constants);
  }

  [[nodiscard]] IterationCost cost(double largest_graph) const {
    std::optional<Drafter> drafter;
    if (speculation.drafts() > 0) drafter = {{draft.deployment, constants}, speculation};
    return {{main.deployment, constants}, {.graph_tokens = largest_graph}, drafter};
  }
};

}  // namespace isopleth::serving
