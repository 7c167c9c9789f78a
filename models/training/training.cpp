#include "models/training/training.hpp"

#include <tuple>

#include "models/core/error.hpp"
#include "models/machine/link_constants.hpp"
#include "models/training/analytic/evaluator.hpp"
#include "models/training/event/evaluator.hpp"
#include "models/training/plan/explain.hpp"

namespace isopleth {
namespace training {
namespace {

class TrainingModel final : public Model {
 public:
  [[nodiscard]] const ModelSpec& spec() const override { return declarations().spec; }

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) override {
    sources_.load(parameter, name_or_path, folder, files);
  }

  void check(const Point& point) const override {
    const Inputs& in = declarations().in;
    in.llm.check(point);
    // This throws for a size that has no meaning in the LLM's architecture.
    std::ignore = sources_.setup(point);
    const SiteFile* file = sources_.sites(point);
    if (file == nullptr) return in.wide_area.check_without_sites(point);
    in.hardware.check_with_sites(point);
    in.wide_area.check_with_sites(point);
    in.wide_area.check_links(point, *file, sources_.sites_in_use(point));
  }

  [[nodiscard]] std::unique_ptr<Evaluator> evaluator(
      const EvaluatorOptions& options) const override {
    return options.fidelity == Fidelity::analytic ? analytic_evaluator(sources_, options)
                                                  : event_evaluator(sources_, options);
  }

  [[nodiscard]] Explanation explain(const Point& point) const override {
    return explain_point(sources_, point);
  }

  [[nodiscard]] double typical_seconds(std::size_t fidelity) const override {
    constexpr double planning_sites = 1e-3;
    return Model::typical_seconds(fidelity) + (sources_.has_sites() ? planning_sites : 0);
  }

  [[nodiscard]] ConstantsAt constants_at(const Point& point) const override {
    if (sources_.sites(point) != nullptr)
      throw InputError(
          "the constants of unequal sites cannot be varied together; to calibrate, give each "
          "site's runs as equal islands");
    return sources_.profile(point).constants(sources_.platform(sources_.gpu(point), point));
  }

  [[nodiscard]] EvidenceAt evidence_at(const Point& point) const override {
    return sources_.profile(point).evidence();
  }

  [[nodiscard]] LinkReading read_link(const LinkMeasurement& link,
                                      const Point& point) const override {
    const Gpu& gpu = sources_.gpu(point);
    return link_constants(spec(), link, gpu, declarations().in.hardware.ideal_fabric(point, gpu),
                          constants_at(point).values);
  }

 private:
  Sources sources_;
};

}  // namespace
}  // namespace training

CatalogEntry training_model() {
  return {.name = "training",
          .make = [](const ModelTable&) { return std::make_unique<training::TrainingModel>(); }};
}

}  // namespace isopleth
