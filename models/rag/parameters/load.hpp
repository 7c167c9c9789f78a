// How fast questions arrive, and how soon their answers must begin.
#pragma once

#include <optional>

#include "models/rag/parameters/stages.hpp"

namespace isopleth::rag {

struct Load {
  /// Of an open loop, in questions a second.
  std::optional<double> rate;
  Seconds ttft_slo = unbounded;
  /// Of the questions, that must meet it.
  double share = 1;
};

class LoadParameters {
  ParameterGroup group_;

  Key<double> request_rate_ =
      group_.add<double>(plan_stage, {.name = "request_rate",
                                      .meaning = "Questions a second, which arrive at random",
                                      .unit = "1/s",
                                      .minimum = 1e-6,
                                      .maximum = 1e9,
                                      .otherwise = "a closed loop",
                                      .is_circumstance = true});
  Key<double> ttft_slo_ = group_.add<double>(
      plan_stage, {.name = "ttft_slo",
                   .meaning = "Target for the time from a question to its answer's first token",
                   .unit = "ms",
                   .minimum = 1e-6,
                   .otherwise = "no target",
                   .is_circumstance = true});
  Key<double> slo_percentile_ =
      group_.add<double>(plan_stage, {.name = "slo_percentile",
                                      .meaning = "Percent of questions that must meet ttft_slo",
                                      .minimum = 1,
                                      .maximum = 100,
                                      .fallback = "99",
                                      .is_circumstance = true});

 public:
  explicit LoadParameters(ModelSpec& spec) : group_{spec, "Load"} {}

  [[nodiscard]] Load read(const Point& point) const {
    return {.rate = point.find(request_rate_),
            .ttft_slo = point.value_or(ttft_slo_, unbounded) * millisecond,
            .share = point[slo_percentile_] / 100};
  }

  void explain(Explanation& result, const Point& point) const {
    result.moot_if(!point.has(ttft_slo_), "there is no ttft_slo", slo_percentile_);
    result.note_if(point.has(request_rate_),
                   "Where sustainable is 0 the queue grows for ever, and the times are those of "
                   "the first ten minutes.");
  }
};

}  // namespace isopleth::rag
