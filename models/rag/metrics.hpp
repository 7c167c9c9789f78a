// The metrics of `rag`.
#pragma once

#include <vector>

#include "models/core/model.hpp"

namespace isopleth::rag {

struct LatencyKeys {
  MetricKey mean, p50, p90, p99;
};

struct Outputs {
  MetricKey queries_per_s, latency, cost_per_thousand, cost_per_hour, quality, recall;
  /// By `Stage`.
  std::vector<MetricKey> stage_times;
  MetricKey search_ms, index_gb, tp, small_model_gpus, small_model_batch, search_threads,
      concurrency;
  LatencyKeys ttft, e2e;
  MetricKey saturation, attainment, sustainable, meets_targets;
};

/// `algorithm` lists the parameters that may change an answer.
Outputs declare_metrics(ModelSpec& spec, const std::vector<std::size_t>& algorithm);

}  // namespace isopleth::rag
