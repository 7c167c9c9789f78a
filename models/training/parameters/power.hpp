// What GPUs, their servers and their building draw from the grid.
#pragma once

#include "models/machine/gpu.hpp"
#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

struct PowerSettings {
  /// Zero where it is not known.
  double gpu_w = 0;
  double server_factor = 1, pue = 1;
};

class PowerParameters {
  ParameterGroup group_;

  Key<double> gpu_tdp_ = group_.add<double>(
      run_stage, {.name = "gpu_tdp",
                  .meaning = "What one GPU draws at full load; it does not change the speed",
                  .unit = "W",
                  .minimum = 1,
                  .maximum = 1e6,
                  .otherwise = "the GPU's",
                  .follows = {"gpu", "sites"}});
  Key<double> server_power_factor_ = group_.add<double>(
      run_stage, {.name = "server_power_factor",
                  .meaning = "What a server draws, as a multiple of its GPUs' power",
                  .minimum = 1,
                  .maximum = 100,
                  .otherwise = "that of the GPU's usual machine",
                  .follows = {"gpu", "sites"}});
  Key<double> pue_ = group_.add<double>(
      run_stage, {.name = "pue",
                  .meaning = "What the site draws, as a multiple of its servers' power",
                  .minimum = 1,
                  .maximum = 100,
                  .fallback = "1.2",
                  .is_circumstance = true});

 public:
  explicit PowerParameters(ModelSpec& spec) : group_{spec, "Power"} {}

  [[nodiscard]] PowerSettings read(const Point& point, const Gpu& gpu) const {
    return {.gpu_w = point.value_or(gpu_tdp_, gpu.power_w),
            .server_factor = point.value_or(server_power_factor_, gpu.server_power_factor),
            .pue = point[pue_]};
  }

  void explain(Explanation& result, const Gpu& gpu) const {
    if (gpu.power_w > 0) result.follow(gpu_tdp_, gpu.power_w);
    result.follow(server_power_factor_, gpu.server_power_factor);
  }

  void note_gpu(Explanation& result, const Point& point, const Gpu& gpu) const {
    result.note_if(
        gpu.power_w == 0 && !point.has(gpu_tdp_),
        "There is no power_mw or energy_mwh, because the file of {} has no power; add it, or "
        "give gpu_tdp.",
        gpu.description);
  }
};

}  // namespace isopleth::training
