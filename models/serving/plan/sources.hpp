// The files that a sweep of `serving` names, each read once and shared by all evaluators.
#pragma once

#include <algorithm>

#include "models/serving/declarations.hpp"
#include "models/serving/plan/setup.hpp"

namespace isopleth::serving {

class Sources {
 public:
  SetupSources setup{declarations().in.setup};

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) {
    load_source(parameter, name_or_path, folder, files, setup, traces_, curves_, timings_,
                prefill_gpus_, decode_gpus_, ffn_gpus_);
  }

  /// These are null where the parameter is not given.
  [[nodiscard]] const Trace* trace(const Point& point) const { return traces_.find(point); }
  [[nodiscard]] const LoadCurve* curve(const Point& point) const { return curves_.find(point); }
  [[nodiscard]] const KernelTimings* timings(const Point& point) const {
    return timings_.find(point);
  }

  [[nodiscard]] const Gpu& gpu(const Point& point, const OwnGpuParameters& pool) const {
    const Gpu* own = gpus_of(pool).find(point);
    return own != nullptr ? *own : setup.gpu(point);
  }
  [[nodiscard]] Dollars gpu_price(const Point& point, const OwnGpuParameters& pool) const {
    const Gpu* own = gpus_of(pool).find(point);
    return pool.price(point).value_or(own != nullptr ? own->price_per_hour
                                                     : setup.gpu_price(point));
  }

  [[nodiscard]] std::size_t longest_trace() const {
    std::size_t longest = 0;
    for (const Trace& one : traces_.all()) longest = std::max(longest, one.requests.size());
    return longest;
  }
  [[nodiscard]] bool has_curves() const { return !curves_.all().empty(); }

 private:
  [[nodiscard]] const Loaded<Gpu>& gpus_of(const OwnGpuParameters& pool) const {
    if (&pool == &in_.pools.prefill.gpu) return prefill_gpus_;
    return &pool == &in_.pools.decode.gpu ? decode_gpus_ : ffn_gpus_;
  }

  const Inputs& in_ = declarations().in;
  Loaded<Trace> traces_{in_.arrivals.trace};
  Loaded<LoadCurve> curves_{in_.operation.curve};
  Loaded<KernelTimings> timings_{in_.kernels.kernel_tables};
  Loaded<Gpu> prefill_gpus_{in_.pools.prefill.gpu.source};
  Loaded<Gpu> decode_gpus_{in_.pools.decode.gpu.source};
  Loaded<Gpu> ffn_gpus_{in_.pools.ffn.source};
};

/// Those that have been loaded into `model`, which must be `serving`.
const Sources& sources_of(const Model& model);

}  // namespace isopleth::serving
