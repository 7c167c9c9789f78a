#include "models/training/plan/sources.hpp"

#include <numeric>

#include "models/core/error.hpp"

namespace isopleth::training {

std::optional<Setup> Sources::setup(const Point& point) const {
  std::optional<Llm> llm = in_.llm.read(point, llms_.find(point));
  if (!llm) return std::nullopt;

  LlmSummary summary = summarize_llm(*llm);
  LayerList layers = in_.pipeline.read(point, *llm, stage_splits_.find(point));
  return on_gpu(
      {.llm = std::move(*llm), .summary = std::move(summary), .layer_list = std::move(layers)},
      gpu(point), point);
}

Setup Sources::on_gpu(Setup setup, const Gpu& gpu, const Point& point) const {
  setup.gpu = &gpu;
  setup.framework = point.find(in_.hardware.framework);
  setup.constants = constants_from(profile(point).constants(platform(gpu, point)).values);
  setup.evidence = profile(point).evidence();
  setup.gpu_is_profiled = profile(point).covers(gpu.architecture);
  return setup;
}

Platform Sources::platform(const Gpu& gpu, const Point& point) const {
  const std::optional<Framework> framework = point.find(in_.hardware.framework);
  return {gpu.architecture, std::string(framework ? framework_names.of(*framework) : "")};
}

std::vector<std::size_t> Sources::sites_in_use(const Point& point) const {
  if (const std::string* names = site_selections_.find(point))
    return at("use_sites", [&] { return sites(point)->select(*names); });
  std::vector<std::size_t> all(sites(point)->sites.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace isopleth::training
