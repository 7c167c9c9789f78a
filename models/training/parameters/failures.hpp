// Slow GPUs, failures, and the checkpoints that limit what those lose.
#pragma once

#include <cmath>

#include "models/training/cost/failures.hpp"
#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

/// An assumption: adapters and their optimizer's state are around a gigabyte.
inline constexpr Seconds adapter_checkpoint = 1;

class FailureParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<double> add_duration(Parameter parameter) const {
    if (parameter.unit.empty()) parameter.unit = "s";
    if (std::isinf(parameter.minimum)) parameter.minimum = 1e-3;
    parameter.maximum = 1e12;
    return group_.add<double>(run_stage, std::move(parameter));
  }

  Key<double> jitter_ = group_.add<double>(
      step_stage, {.name = "jitter",
                   .meaning = "Relative standard deviation of each GPU's compute time in each step",
                   .minimum = 0,
                   .maximum = 1,
                   .fallback = "0",
                   .is_circumstance = true});
  // Llama 3 was interrupted 419 times in 54 days on 16,384 GPUs (arXiv 2407.21783). With the
  // checkpoint and restart times below, that fleet works for 90% of the time, as it reportedly did.
  Key<double> gpu_mtbf_ = add_duration(
      {.name = "gpu_mtbf",
       .meaning = "Mean time between the failures of one GPU, with its share of the rest",
       .unit = "h",
       .fallback = "50677 h",
       .is_circumstance = true});
  Key<double> checkpoint_time_ =
      add_duration({.name = "checkpoint_time",
                    .meaning = "How long a checkpoint stops the run; 1 s if not given under LoRA",
                    .fallback = "30 s",
                    .is_circumstance = true});
  Key<double> checkpoint_interval_ = add_duration({.name = "checkpoint_interval",
                                                   .meaning = "Work between checkpoints",
                                                   .otherwise = "the best"});
  Key<double> restart_time_ = add_duration({.name = "restart_time",
                                            .meaning = "From a failure until work resumes",
                                            .minimum = 0,
                                            .fallback = "5 min",
                                            .is_circumstance = true});

 public:
  explicit FailureParameters(ModelSpec& spec) : group_{spec, "Stragglers and failures"} {}

  [[nodiscard]] double jitter(const Point& point) const { return point[jitter_]; }

  [[nodiscard, gnu::always_inline]] Reliability read(const Point& point, double gpus,
                                                     bool saves_adapters) const {
    return {.gpus = gpus,
            .gpu_mtbf = point[gpu_mtbf_] * hour,
            .checkpoint = saves_adapters && !point.given(checkpoint_time_)
                              ? adapter_checkpoint
                              : point[checkpoint_time_],
            .interval = point.value_or(checkpoint_interval_, 0),
            .restart = point[restart_time_]};
  }

  void explain_adapters(Explanation& result, const Point& point) const {
    result.supersede(checkpoint_time_);
    result.note_if(!point.given(checkpoint_time_),
                   "A checkpoint holds only the adapters, and is taken to stop the run for {} s.",
                   adapter_checkpoint);
  }
};

}  // namespace isopleth::training
