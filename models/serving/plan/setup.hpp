// The first stage of `floor` and `serving` alike: which LLM is served, on which GPUs, in which
// layout and with which software.
#pragma once

#include <vector>

#include "models/serving/deploy/engines.hpp"
#include "models/serving/parameters/setup.hpp"
#include "models/serving/plan/draft.hpp"

namespace isopleth::serving {

/// The files that a sweep names for `SetupParameters`, read once and shared by all evaluators.
class SetupSources {
 public:
  explicit SetupSources(const SetupParameters& in) : in_(in) {}

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) {
    load_source(parameter, name_or_path, folder, files, llms_, gpus_, profiles_, drafts_,
                acceptances_);
  }
  void check(const Point& point) const {
    in_.memory.check(point);
    in_.formats.check(point, llm(point), "llm");
    if (const Llm* other = draft_llm(point)) in_.formats.check(point, *other, "draft_llm");
  }

  [[nodiscard]] const Llm& llm(const Point& point) const { return llms_.at(point); }
  [[nodiscard]] const Gpu& gpu(const Point& point) const { return gpus_.at(point); }
  [[nodiscard]] std::vector<double> constants(const Point& point) const {
    return constants(point, gpu(point));
  }
  [[nodiscard]] std::vector<double> constants(const Point& point, const Gpu& on) const {
    return constants_at(point, on).values;
  }
  [[nodiscard]] ConstantsAt constants_at(const Point& point, const Gpu& on) const {
    const std::optional<EngineName> engine = in_.memory.engine(point);
    return profiles_.at(point).constants(
        {on.architecture, std::string(engine ? engine_names.of(*engine) : "")});
  }
  [[nodiscard]] EvidenceAt evidence(const Point& point) const {
    return profiles_.at(point).evidence();
  }
  [[nodiscard]] Layout layout(const Point& point) const {
    return in_.layout.read(point, in_.formats.cache(point, llm(point)), in_.memory.engine(point));
  }
  [[nodiscard]] Quantization formats(const Point& point, const Llm& of) const {
    return in_.formats.weights(point, of);
  }
  [[nodiscard]] Deployment deployment(const Point& point) const {
    return deployment(point, llm(point), formats(point, llm(point)), gpu(point), layout(point));
  }
  [[nodiscard]] Deployment deployment(const Point& point, const Llm& part,
                                      const Quantization& formats, const Gpu& on,
                                      const Layout& layout) const {
    Fabric fabric = in_.hardware.gpu.fabric(point, on, layout.gpus());
    place_in_racks(fabric, {layout.tp, layout.stage_gpus()});
    Deployment made = deploy(part, formats, on, layout, fabric);
    if (made.infeasible != Infeasible::shards || !layout.may_widen_ep) return made;
    Layout whole_experts = layout;
    whole_experts.ep = layout.stage_gpus();
    Deployment widened = deploy(part, formats, on, whole_experts, fabric);
    return widened.infeasible ? made : widened;
  }
  [[nodiscard]] EngineDefaults defaults(const Point& point, const Deployment& deployment,
                                        Role role = {}) const {
    return engine_defaults(deployment.layout, role, *deployment.gpu, gpu_memory(point, deployment));
  }
  /// With the engine's usual limits.
  [[nodiscard]] MemorySettings memory(const Point& point, const Deployment& deployment) const {
    const EngineDefaults usual = defaults(point, deployment);
    MemorySettings settings = in_.memory.read(point, gpu_memory(point, deployment));
    settings.max_sequences = usual.max_sequences;
    settings.graph_tokens = real(usual.largest_graph);
    return settings;
  }
  /// Throws an `InputError` if its parameters do not go together.
  [[nodiscard]] Speculation speculation(const Point& point) const {
    return in_.speculation.read(point, llm(point), acceptances_.find(point));
  }
  [[nodiscard]] double graph_tokens(const Point& point, const EngineDefaults& defaults) const {
    return in_.graphs.tokens(point, defaults, speculation(point).drafts());
  }
  [[nodiscard]] DraftRequest draft(const Point& point) const;
  /// The most tokens that a prompt and its answer may have together.
  [[nodiscard]] Count context_limit(const Point& point) const {
    return in_.llm.context_limit(point, llm(point), draft_llm(point));
  }
  [[nodiscard]] Dollars gpu_price(const Point& point) const {
    return in_.hardware.gpu.price(point, gpu(point));
  }
  [[nodiscard]] Machine machine(const Point& point) const {
    return in_.hardware.gpu.machine(point, gpu(point));
  }

  /// `parts` are all that is deployed. `memory` and `longest` are the budget and the
  /// context limit that they end up with.
  [[nodiscard]] Explanation explain(const Point& point, const std::vector<Deployment>& parts,
                                    const MemoryBudget& memory, Count longest) const;

 private:
  /// Null unless another LLM drafts.
  [[nodiscard]] const Llm* draft_llm(const Point& point) const {
    return speculation(point).drafts() > 0 ? drafts_.find(point) : nullptr;
  }
  /// The parameter is only for the GPU that `gpu` names.
  [[nodiscard]] Bytes gpu_memory(const Point& point, const Deployment& deployment) const {
    const Bytes own = deployment.gpu->memory;
    return deployment.gpu == &gpu(point) ? in_.hardware.gpu.read(point).memory.value_or(own) : own;
  }

  const SetupParameters& in_;
  Loaded<Llm> llms_{in_.llm.source};
  Loaded<Llm> drafts_{in_.speculation.draft_llm};
  Loaded<std::vector<double>> acceptances_{in_.speculation.acceptance_by_position};
  Loaded<Gpu> gpus_{in_.hardware.gpu.source};
  Loaded<ProfileOverDefault> profiles_{in_.hardware.profile};
};

/// Rules the outcome out, and says so, if the weights leave no room for a cache.
bool weights_overflow(const MemoryBudget& memory, Outcome& outcome);

}  // namespace isopleth::serving
