#include "models/serving/plan/setup.hpp"

#include <algorithm>

#include "models/serving/cost/packing.hpp"

namespace isopleth::serving {

DraftRequest SetupSources::draft(const Point& point) const {
  const Llm* other = draft_llm(point);
  return {.llm = llm(point),
          .formats = formats(point, llm(point)),
          .tokens = speculation(point).drafts(),
          .other = other,
          .other_formats = other != nullptr ? formats(point, *other) : Quantization{},
          .has_head = in_.speculation.has_draft_head(point, llm(point))};
}

Explanation SetupSources::explain(const Point& point, const std::vector<Deployment>& parts,
                                  const MemoryBudget& memory, Count longest) const {
  const Deployment made = deployment(point);
  Explanation result;
  in_.hardware.gpu.explain(result, point, gpu(point));
  in_.memory.explain(result, point, memory);
  in_.layout.explain(result, made);
  if (parts.size() == 1 && made.fabric.gpus <= made.fabric.gpus_per_node)
    in_.hardware.gpu.explain_one_node(result, "a replica fits one node");
  if (parts.size() == 1 && made.fabric.nodes() <= made.fabric.machine.pod())
    in_.hardware.gpu.explain_one_pod(result, "a replica fits one pod");
  in_.llm.explain(result, point, llm(point), longest);
  in_.formats.explain(result, point, llm(point));
  in_.speculation.explain(result, point, llm(point), speculation(point).drafts());
  for (const Deployment& part : parts) {
    HardwareParameters::note_gpu(result, profiles_.at(point), *part.gpu);
    LayoutParameters::note(result, part);
    note_placement(result, part.fabric, "A replica");
    note_rent(result, part.fabric.machine);
  }
  if (std::ranges::none_of(parts,
                           [](const Deployment& part) { return part.fabric.machine.is_rack(); }))
    in_.hardware.gpu.explain_no_racks(result);
  return result;
}

bool weights_overflow(const MemoryBudget& memory, Outcome& outcome) {
  if (memory.fits()) return false;
  outcome.rule_out(Infeasible::memory, {memory.needed() / gigabyte, memory.total / gigabyte});
  return true;
}

}  // namespace isopleth::serving
