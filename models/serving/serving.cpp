#include "models/serving/serving.hpp"

#include <algorithm>

#include "models/core/text.hpp"
#include "models/machine/link_constants.hpp"
#include "models/serving/evaluator.hpp"
#include "models/serving/plan/explain.hpp"
#include "models/serving/plan/read_load.hpp"

namespace isopleth {
namespace serving {
namespace {

class ServingModel final : public Model {
 public:
  [[nodiscard]] const ModelSpec& spec() const override { return declarations().spec; }

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) override {
    sources_.load(parameter, name_or_path, folder, files);
  }

  void check(const Point& point) const override {
    sources_.setup.check(point);
    declarations().in.operation.check(point, read_load(point, sources_.trace(point)));
  }

  /// The closed form sees a trace's averages, and misses its bursts.
  [[nodiscard]] std::size_t default_fidelity(const Point& point) const override {
    return sources_.trace(point) != nullptr ? Fidelity::event : Fidelity::analytic;
  }

  [[nodiscard]] std::unique_ptr<Evaluator> evaluator(
      const EvaluatorOptions& options) const override {
    return make_evaluator(sources_, options);
  }

  [[nodiscard]] Explanation explain(const Point& point) const override {
    return explain_point(sources_, point);
  }

  [[nodiscard]] double typical_seconds(std::size_t fidelity) const override {
    constexpr double for_each_request = 2e-6;
    constexpr double for_a_day = 10;
    return Model::typical_seconds(fidelity) * (sources_.has_curves() ? for_a_day : 1) +
           (fidelity == Fidelity::event
                ? for_each_request * static_cast<double>(sources_.longest_trace())
                : 0);
  }

  /// Runs that name no engine have no default to go by, so their token budget is there to be
  /// fitted.
  [[nodiscard]] ConstantsAt constants_at(const Point& point) const override {
    ConstantsAt found = sources_.setup.constants_at(point, sources_.setup.gpu(point));
    double& budget = found.values[*index_named(spec().constants, "batch_tokens")];
    if (budget == 0 && found.stack.empty()) budget = real(EngineDefaults{}.batch_tokens);
    return found;
  }

  [[nodiscard]] EvidenceAt evidence_at(const Point& point) const override {
    return sources_.setup.evidence(point);
  }

  /// Bandwidths only: engines replace the library's small collectives with their own.
  [[nodiscard]] LinkReading read_link(const LinkMeasurement& link,
                                      const Point& point) const override {
    const Gpu& gpu = sources_.setup.gpu(point);
    const Fabric ideal = declarations().in.setup.hardware.gpu.fabric(point, gpu, link.ranks);
    return link_constants(spec(), link, gpu, ideal, constants_at(point).values);
  }

  [[nodiscard]] const Sources& sources() const { return sources_; }

 private:
  Sources sources_;
};

}  // namespace

const Sources& sources_of(const Model& model) {
  return dynamic_cast<const ServingModel&>(model).sources();
}

}  // namespace serving

CatalogEntry serving_model() {
  return {.name = "serving",
          .make = [](const ModelTable&) { return std::make_unique<serving::ServingModel>(); }};
}

}  // namespace isopleth
