// What a fleet is seen to do under its load.
#pragma once

#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// In a steady state, a fleet completes what it is offered or else all that it can. The queue of
/// one that falls behind grows without end, so its latencies are those of the run as it is.
inline Report measure(Predictor& predictor, Predictor& searcher, Scenario run, bool keeps_up) {
  if (run.operation) return predictor.serve(run);
  Load& load = run.load;
  const bool has_steady_rate =
      load.is_steady && load.clients == 0 && (keeps_up || !load.is_counted);
  load.is_steady = load.is_steady && keeps_up;
  Report report = predictor.serve(run);
  if (has_steady_rate && report.throughput.answers > 0) {
    const double rate = keeps_up ? load.rate : searcher.saturation(run).rate();
    report.throughput = report.throughput.times(rate / report.throughput.requests);
  }
  return report;
}

}  // namespace isopleth::serving
