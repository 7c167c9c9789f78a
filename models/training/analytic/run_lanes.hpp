// The last stage in vector lanes, for equal islands that each hold a replica: from the wide area's
// links and rounds to the step, the run and the bill. It repeats the operations of wan_wait.hpp and
// results/ in their order, so that every bit agrees, and a test holds the two together.
#pragma once

#include <array>

#include "models/core/shortcuts.hpp"
#include "models/training/cost/failures.hpp"
#include "models/training/cost/topologies.hpp"

namespace isopleth::training {

/// What all rows share.
struct SharedRun {
  /// The island's step, its overhead, and its largest part with that part's number.
  Seconds own_step, overhead, largest_part;
  double largest_part_number, overhead_number, wan_number;
  Seconds lockstep_wait, gradient_window;

  ExchangeTotals totals;
  bool is_every_step;
  double buckets, fragments, overlap_steps, parameters, efficiency;
  /// What all the TCP streams of a pair carry in a round trip.
  Bytes streams_window;

  double batch_tokens, islands, gpus, rented_gpus;
  Flops batch_flops;
  FlopsPerSecond peak;
  Interruptions lost;
  Dollars gpu_price, link_price, egress_price;
  double power_w;
};

struct RunRows {
  using Values = std::array<double, ColumnEvaluator::most_rows>;

  /// Given.
  alignas(64) Values gbit_per_s, round_trip_ms, inner_steps, sync_bits, steps;
  /// Found, in the units of their metrics.
  alignas(64) Values sync_time, wan_wait, wan_fraction, overhead, step, bottleneck;
  alignas(64) Values tokens_per_s, per_island, per_gpu, mfu, days, tokens, failures, energy;
  alignas(64) Values cost, gpu_cost, wan_cost, egress_cost, egress;
};

/// For the first `count` rows, and the rest of the last vector, with the widest instructions that
/// this processor has.
void time_run_rows(const SharedRun& shared, std::size_t count, RunRows& rows);

}  // namespace isopleth::training
