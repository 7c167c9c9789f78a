// What has happened so far to each request of a simulation, and to the ranks as a whole.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "models/core/timeline.hpp"
#include "models/serving/event/tally.hpp"
#include "models/serving/event/token_gaps.hpp"
#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// A round's place in the workload, which is also its request's order of arrival.
using RequestId = std::uint32_t;

struct Progress {
  Seconds sent = no_value;
  /// When it first had a place in a batch.
  Seconds admitted = no_value;
  Seconds first_token = no_value;
  /// Stays unset for a request that is rejected.
  Seconds finished = no_value;
  /// How much later than the end of an iteration its tokens leave a pipeline.
  float lag = 0;
  /// From the end of its prefill until its KV had landed in another pool.
  float handover = 0;
  /// As of when it last entered or left a batch.
  std::int32_t generated = 0;
  /// Of its prompt: all that were found, and those of them that came from the host.
  std::int32_t cached_tokens = 0, host_tokens = 0;
  std::int32_t preemptions = 0;
  std::uint32_t replica = 0;

  [[nodiscard]] Seconds ttft() const { return first_token - sent; }
  [[nodiscard]] Seconds tpot() const {
    return generated > 1 ? (finished - first_token) / (generated - 1) : no_value;
  }
};

/// Sums over the iterations of all ranks.
struct Activity {
  /// By `Limit`.
  std::array<Seconds, 4> time_limited{};
  /// Of the share of the pool's whole cache that is in use.
  Seconds kv_seconds = 0;
  /// Steps of single sequences, each field of their batch summed over those, and the drafts that
  /// they had accepted.
  double decoded = 0;
  Batch seen{};
  double accepted = 0;
  Count most_running = 0;
  /// Beyond idle. Those of a prefill pool count with the pools that decode.
  Joules energy = 0;

  [[nodiscard]] Seconds busy() const {
    return std::accumulate(time_limited.begin(), time_limited.end(), 0.0);
  }
  /// The sums since they were `before`.
  [[nodiscard]] Activity since(const Activity& before) const {
    Activity sums{.kv_seconds = kv_seconds - before.kv_seconds,
                  .decoded = decoded - before.decoded,
                  .seen = {.decodes = seen.decodes - before.seen.decodes,
                           .all_tokens = seen.all_tokens - before.seen.all_tokens,
                           .cache_reads = seen.cache_reads - before.seen.cache_reads},
                  .accepted = accepted - before.accepted,
                  .energy = energy - before.energy};
    std::ranges::transform(time_limited, before.time_limited, sums.time_limited.begin(),
                           std::minus{});
    return sums;
  }
};

struct RunLog {
  const Workload& workload;
  Ledger<Progress> requests{};
  std::uint64_t seed = 0;
  /// Of the pools that decode, and of one that does not.
  Activity activity{}, prefill_activity{};
  Seconds switched_at = no_value;
  bool meters_energy = false;
  /// Null unless someone wants to see.
  Timeline* timeline = nullptr;
  /// `activity` as it stood at the arrival of every `history_stride`th row of the workload.
  std::size_t history_stride = 0;
  std::vector<Activity> history{};
  /// Where someone wants them, with a period for each of those arrivals.
  std::optional<TokenGaps> gaps{};
  /// Where the ledgers roll: the sums over the rows that they may have forgotten.
  std::optional<Tally> past{};
  std::optional<PeriodTally> past_periods{};

  /// A turn that waits for its parent is overtaken, and its mark made by the next to arrive.
  void note_arrival(RequestId id) {
    while (history.empty() ? id == 0
                           : history_stride > 0 && id >= history.size() * history_stride) {
      history.push_back(activity);
      if (gaps) gaps->all.mark();
    }
  }

  Activity& activity_of(Role role) { return role.decodes ? activity : prefill_activity; }
};

}  // namespace isopleth::serving
