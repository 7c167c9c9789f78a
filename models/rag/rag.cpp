#include "models/rag/rag.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/rag/evaluator.hpp"
#include "models/rag/plan/explain.hpp"

namespace isopleth {
namespace rag {
namespace {

class RagModel final : public Model {
 public:
  explicit RagModel(const ModelTable& table) {
    sources_.program = external::ProgramSettings::read(table, "evaluator");
    if (sources_.program.command.empty()) return;
    for (const MetricKey metric : {declarations().out.quality, declarations().out.recall})
      spec_.metrics[metric.index].is_paid = true;
  }

  [[nodiscard]] const ModelSpec& spec() const override { return spec_; }

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) override {
    load_source(parameter, name_or_path, folder, files, sources_.logs, sources_.tables,
                sources_.profiles, sources_.serving);
    sources_.parameters[parameter].choices.push_back(name_or_path);
  }

  void settle_in(const Surroundings& sweep) override { sources_.program.folder = sweep.folder; }

  void check(const Point& point) const override {
    const Inputs& in = declarations().in;
    if (in.load.read(point).rate && in.deployment.read(point).concurrency)
      throw InputError(
          "concurrency is a closed loop and request_rate an open one; give one of them");
    sources_.serving.sources().setup.check(sources_.serving.point_for(point, 1).point());
    const external::ProgramSettings& program = sources_.program;
    if (!program.command.empty())
      at("rag.evaluator", [&] { external::find_program(program.command.front(), program.folder); });
  }

  [[nodiscard]] std::unique_ptr<Evaluator> evaluator(
      const EvaluatorOptions& options) const override {
    return make_evaluator(sources_, options);
  }

  [[nodiscard]] Explanation explain(const Point& point) const override {
    return explain_point(sources_, point);
  }

  [[nodiscard]] double typical_seconds(std::size_t fidelity) const override {
    return Model::typical_seconds(fidelity) +
           (sources_.program.command.empty() ? 0 : sources_.program.typical_time);
  }

  [[nodiscard]] ConstantsAt constants_at(const Point& point) const override {
    return sources_.profiles.at(point).constants({});
  }

 private:
  ModelSpec spec_ = declarations().spec;
  Sources sources_;
};

}  // namespace
}  // namespace rag

CatalogEntry rag_model() {
  return {.name = "rag",
          .make = [](const ModelTable& table) { return std::make_unique<rag::RagModel>(table); },
          .table_keys = {"evaluator", "version"},
          .pacing_keys = external::pacing_keys()};
}

}  // namespace isopleth
