// Highway compiles this file once for each instruction set, and picks one when the program runs.
#include "models/training/analytic/run_lanes.hpp"

// The arithmetic below is written with operators, which vectors of unknown length lack.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/training/analytic/run_lanes.cpp"
#include <hwy/foreach_target.h>
// This follows it, so that it too is compiled for each.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::training::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Lanes = hn::Vec<Tag>;

HWY_INLINE Lanes all(double value) { return hn::Set(Tag(), value); }

/// One vector of rows.
class RowVector {
 public:
  RowVector(const SharedRun& shared, RunRows& rows, std::size_t first)
      : shared_(shared), rows_(rows), first_(first) {}

  HWY_INLINE void time_step() const {
    const Lanes round = get(rows_.inner_steps);
    const Lanes fragments = all(shared_.fragments);
    const Lanes whole = fragments * exchange_time(payload() / fragments);
    const Lanes wait = wait_for_exchange(whole, round);
    const Lanes stragglers =
        shared_.lockstep_wait > 0 ? all(shared_.lockstep_wait) / hn::Sqrt(round) : all(0);
    const Lanes step = all(shared_.own_step) + wait + stragglers;
    const Lanes overhead = all(shared_.overhead) + stragglers;
    put(rows_.sync_time, whole);
    put(rows_.wan_wait, wait);
    put(rows_.wan_fraction, wait / step);
    put(rows_.overhead, overhead);
    put(rows_.step, step);

    const Lanes largest = all(shared_.largest_part);
    const Lanes own = hn::IfThenElse(overhead > largest, all(shared_.overhead_number),
                                     all(shared_.largest_part_number));
    put(rows_.bottleneck,
        hn::IfThenElse(wait > hn::Max(largest, overhead), all(shared_.wan_number), own));
  }

  HWY_INLINE void find_rates() const {
    const Lanes step = get(rows_.step);
    const Lanes batch = all(shared_.batch_tokens);
    put(rows_.tokens_per_s, batch / step);
    put(rows_.per_island, batch / (step * all(shared_.islands)));
    put(rows_.per_gpu, batch / (step * all(shared_.gpus)));
    put(rows_.mfu, all(shared_.batch_flops) / (step * all(shared_.peak)));
  }

  HWY_INLINE void time_run() const {
    constexpr double megawatt_hour = 1e6 * hour;
    const Lanes steps = get(rows_.steps);
    const Lanes useful = steps * get(rows_.step);
    const Lanes wall_clock = useful * all(shared_.lost.wall_clock);
    put(rows_.days, wall_clock * all(1 / day));
    put(rows_.tokens, steps * all(shared_.batch_tokens));
    put(rows_.failures, useful * all(shared_.lost.failures));
    put(rows_.energy, all(shared_.power_w) * wall_clock / all(megawatt_hour));
    bill(wall_clock * all(1 / hour), steps * all(shared_.lost.work));
  }

 private:
  [[nodiscard]] HWY_INLINE Lanes get(const RunRows::Values& column) const {
    return hn::Load(Tag(), &column[first_]);
  }
  HWY_INLINE void put(RunRows::Values& column, Lanes values) const {
    hn::Store(values, Tag(), &column[first_]);
  }

  [[nodiscard]] HWY_INLINE Lanes payload() const {
    return all(shared_.parameters) * get(rows_.sync_bits) * all(1.0 / 8);
  }
  [[nodiscard]] HWY_INLINE Lanes uplink() const {
    return all(shared_.efficiency) * get(rows_.gbit_per_s) * all(gigabit_per_second);
  }

  [[nodiscard]] HWY_INLINE Lanes exchange_time(Lanes bytes) const {
    const Lanes latency = get(rows_.round_trip_ms) * all(millisecond / 2);
    Lanes each_byte = all(shared_.totals.uplink) / uplink();
    if (shared_.streams_window < unbounded) {
      const Lanes streams = all(shared_.streams_window) / (all(2) * latency);
      each_byte = hn::Max(each_byte, all(shared_.totals.pair) / streams);
    }
    return all(shared_.totals.phases) * latency + bytes * each_byte;
  }

  [[nodiscard]] HWY_INLINE Lanes wait_for_exchange(Lanes whole, Lanes round) const {
    if (shared_.is_every_step) {
      const Seconds window = shared_.gradient_window * (shared_.buckets - 1) / shared_.buckets;
      return hn::Max(whole - all(window), exchange_time(payload() / all(shared_.buckets)));
    }
    const Lanes hiding_steps = hn::Min(all(shared_.fragments * shared_.overlap_steps), round);
    return hn::Max(all(0), whole - hiding_steps * all(shared_.own_step)) / round;
  }

  HWY_INLINE void bill(Lanes hours, Lanes steps) const {
    const Lanes rented = all(shared_.islands) * uplink() / all(shared_.efficiency);
    const Lanes sent = steps * (all(shared_.totals.sent) * (payload() / get(rows_.inner_steps)));
    const Lanes gpus = hours * all(shared_.rented_gpus) * all(shared_.gpu_price);
    const Lanes links = hours * rented * all(1 / gigabit_per_second) * all(shared_.link_price);
    const Lanes gigabytes = sent * all(1 / gigabyte);
    const Lanes egress = gigabytes * all(shared_.egress_price);
    put(rows_.gpu_cost, gpus);
    put(rows_.wan_cost, links);
    put(rows_.egress_cost, egress);
    put(rows_.egress, gigabytes);
    put(rows_.cost, gpus + links + egress);
  }

  const SharedRun& shared_;
  RunRows& rows_;
  std::size_t first_;
};

}  // namespace

void time_rows(const SharedRun& shared, std::size_t count, RunRows& rows) {
  for (std::size_t first = 0; first < count; first += hn::Lanes(Tag())) {
    const RowVector vector(shared, rows, first);
    vector.time_step();
    vector.find_rates();
    vector.time_run();
  }
}

}  // namespace isopleth::training::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth::training {

HWY_EXPORT(time_rows);

void time_run_rows(const SharedRun& shared, std::size_t count, RunRows& rows) {
  HWY_DYNAMIC_DISPATCH(time_rows)(shared, count, rows);
}

}  // namespace isopleth::training
#endif
