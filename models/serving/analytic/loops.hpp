// How load meets a replica's service, for clients who wait for answers, for arrivals at a rate, and
// for those of a trace.
#pragma once

#include "models/serving/analytic/gaps.hpp"

namespace isopleth::serving {

struct LoopInputs {
  const Scenario& scenario;
  const WorkloadSummary& summary;
  const ServiceModel& model;
  /// The requests of one replica over which a queue can build, where that is fewer than all.
  double burst_requests = unbounded;
  double gap_variance = summary.gap_variance();

  /// Those that are not rejected.
  [[nodiscard]] double requests() const {
    return real(scenario.load.pattern.requests) * (1 - model.lengths().rejected_share);
  }
};

struct LoopResult {
  /// The one that the mean token takes.
  Step step{};
  Mixture ttft{};
  Seconds tpot = 0;
  Seconds tpot_deviation = 0;
  /// Zero unless TPOT is so skewed that its lower bound matters.
  Seconds least_tpot = 0;
  Stalls stalls{};
  /// For the mean request: its prompt's pass and the others in that, and all its time in a batch.
  Seconds prefill = 0;
  double fellows = 0;
  Seconds life = 0;

  Seconds duration = 0;
  /// For clients: what the same requests would take with no opening burst and no dwindling end.
  Seconds steady_duration = 0;
  /// The mean number of requests that hold KV cache, over the whole fleet.
  double running = 0;
  Limit limit = Limit::none;
  Seconds handover = 0;
};

/// A replica with every place taken, and more requests waiting.
Service when_full(const ServiceModel& model);

/// Requests a second, over the whole fleet and with those that it rejects: when some are always
/// waiting, and the most that it keeps up with.
double saturation_rate(const ServiceModel& model);
double sustained_rate(const ServiceModel& model);

/// Whether a request's replica follows from its prefix, and so is as good as drawn by lot.
bool is_routed_by_prefix(const ServiceModel& model);

/// The `gap_variance` of the arrivals at one replica, as its prompts meet it.
double variance_behind_router(const ServiceModel& model, double gap_variance);

/// Where clients do not divide, the mean client is on a replica with more than the mean.
double clients_together(double clients, Count replicas);

LoopResult closed_loop(const LoopInputs& inputs);
LoopResult open_loop(const LoopInputs& inputs);
LoopResult trace_loop(const LoopInputs& inputs);
LoopResult one_pool(const LoopInputs& inputs);

/// For a pool that prefills and one that decodes. The second's scenario has the handover.
LoopResult tandem(const LoopInputs& prefill, const LoopInputs& decode);
/// With each pool's figure from `rate_of`.
Saturation tandem_saturation(const LoopInputs& prefill, const LoopInputs& decode,
                             double (*rate_of)(const ServiceModel&) = saturation_rate);

}  // namespace isopleth::serving
