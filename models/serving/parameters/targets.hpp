// The latencies that requests must meet.
#pragma once

#include "models/serving/parameters/stages.hpp"
#include "models/serving/plan/scenario.hpp"

namespace isopleth::serving {

class TargetParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<double> add_target(const char* name, const char* meaning) const {
    return group_.add<double>(load_stage, {.name = name,
                                           .meaning = meaning,
                                           .unit = "ms",
                                           .minimum = 1e-6,
                                           .otherwise = "no target",
                                           .is_circumstance = true});
  }

  Key<double> ttft_slo_ = add_target("ttft_slo", "Target for a request's time to its first token");
  Key<double> tpot_slo_ =
      add_target("tpot_slo", "Target for a request's mean time for each later token");
  Key<double> itl_slo_ = add_target("itl_slo", "Target for a request's longest gap between tokens");
  Key<double> slo_percentile_ =
      group_.add<double>(load_stage, {.name = "slo_percentile",
                                      .meaning = "Percent of requests that must meet every target",
                                      .minimum = 1,
                                      .maximum = 100,
                                      .fallback = "99",
                                      .is_circumstance = true});

 public:
  explicit TargetParameters(ModelSpec& spec) : group_{spec, "Targets"} {}

  [[nodiscard]] Targets read(const Point& point) const {
    return {.ttft = point.value_or(ttft_slo_, unbounded) * millisecond,
            .tpot = point.value_or(tpot_slo_, unbounded) * millisecond,
            .itl = point.value_or(itl_slo_, unbounded) * millisecond,
            .share = point[slo_percentile_] / 100};
  }
};

}  // namespace isopleth::serving
