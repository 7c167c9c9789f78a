// The form in which both fidelities of `serving` answer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "models/serving/cost/iteration.hpp"
#include "models/serving/results/history.hpp"

namespace isopleth::serving {

/// Requests a second that each leg completes when some are always waiting. A pool that both
/// prefills and decodes is the last.
struct Saturation {
  double prefill = unbounded, link = unbounded, decode = unbounded;

  [[nodiscard]] double rate() const { return std::min({prefill, link, decode}); }
};

struct Latency {
  Seconds mean = 0, p50 = 0, p90 = 0, p99 = 0;
};

/// What keeps requests waiting for a place in the batch.
enum class Limit : std::uint8_t { none, token_budget, batch_size, kv_capacity };

/// For each second.
struct Throughput {
  /// With those that are rejected, and without.
  double requests = 0, answers = 0;
  double input_tokens = 0, output_tokens = 0;
  /// What all GPUs draw beyond idle, where a simulation has summed it.
  Watts working_power = no_value;

  [[nodiscard]] Throughput times(double factor) const {
    return {requests * factor, answers * factor, input_tokens * factor, output_tokens * factor,
            working_power * factor};
  }
};

/// The counts and the duration are of the whole run, and the rest of the part that is measured.
struct Report {
  double completed = 0;
  double rejected = 0;
  /// From the first request sent to the last answered or rejected.
  Seconds duration = 0;
  Throughput throughput{};
  /// The share of all requests that met both targets.
  double attainment = 0;
  /// The first two are of each round, and the third of whole requests.
  Latency ttft{}, tpot{}, e2e{};
  /// Of all gaps between tokens, and of each round's longest.
  Seconds itl_p99 = 0, stall_p99 = 0;
  /// From the sending of a last round to its first token after reasoning.
  Latency answer{};
  /// The part of the mean TTFT that follows prefill.
  Seconds handover = 0;
  Seconds switched_at = no_value;

  Limit limit = Limit::none;
  /// The decode step that the mean token sees.
  Batch batch{};
  double tokens_per_step = 1;
  /// Shares of the prompt tokens that were cached anywhere and in the host, and of the KV cache
  /// that is in use.
  double hit_rate = 0, host_hit_rate = 0;
  double kv_use = 0;
  double preemptions = 0;

  /// For a fleet in operation, and for a trace of over an hour if its worst hour is wanted.
  std::shared_ptr<const History> history{};
  /// Of a fleet in operation. For any other, `Predictor::sustains` says.
  bool keeps_up = true;
};

}  // namespace isopleth::serving
