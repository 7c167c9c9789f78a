#include "models/serving/event/tally.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "models/serving/event/run_log.hpp"

namespace isopleth::serving {
namespace {

/// Zero where it has no gaps, or nobody kept them.
Seconds stall_of(const RunLog& run_log, std::size_t id) {
  return run_log.gaps ? run_log.gaps->streams[id].longest_gap : 0;
}

Seconds reasoning_time(Count hidden_tokens, Seconds tpot) {
  return hidden_tokens > 0 ? real(hidden_tokens) * tpot : 0;
}

/// An answer of one token has no TPOT to miss its target.
bool is_within(const Targets& targets, Seconds ttft, Seconds tpot, Seconds stall) {
  return ttft <= targets.ttft && !(tpot > targets.tpot) && stall <= targets.itl;
}

/// Reorders `values`. Each percentile is sought only among those above the one before.
Latency latency_of(std::vector<Seconds>& values) {
  if (values.empty()) return {};
  Latency latency{.mean = std::accumulate(values.begin(), values.end(), 0.0) /
                          real(std::ssize(values))};
  auto settled = values.begin();
  const auto percentile = [&](double share) {
    const double place = share * real(std::ssize(values) - 1);
    const auto below = values.begin() + static_cast<Count>(place);
    std::nth_element(settled, below, values.end());
    settled = below;
    const Seconds above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return std::lerp(*below, above, place - std::floor(place));
  };
  latency.p50 = percentile(0.5);
  latency.p90 = percentile(0.9);
  latency.p99 = percentile(0.99);
  return latency;
}

}  // namespace

Latency Times::latency() { return binned_ > 0 ? binned_latency() : latency_of(values_); }

/// The leading bits of a positive number rise with its logarithm.
void Times::bin_values() {
  constexpr int bits_in_an_octave = 10;
  constexpr int dropped_bits = std::numeric_limits<Seconds>::digits - 1 - bits_in_an_octave;
  constexpr Seconds shortest = 0x1p-20;
  constexpr Seconds longest = 0x1p32;
  const auto bin_of = [&](Seconds time) {
    return (std::bit_cast<std::uint64_t>(std::clamp(time, shortest, longest)) -
            std::bit_cast<std::uint64_t>(shortest)) >>
           dropped_bits;
  };
  bins_.resize(bin_of(longest) + 1);
  for (const Seconds time : values_) {
    Bin& bin = bins_[bin_of(time)];
    ++bin.count;
    bin.sum += time;
  }
  binned_ += values_.size();
  values_.clear();
}

Latency Times::binned_latency() {
  bin_values();
  const auto value_at = [&](std::size_t place) {
    auto bin = bins_.begin();
    for (; place >= bin->count; ++bin) place -= bin->count;
    return bin->sum / static_cast<double>(bin->count);
  };
  const auto percentile = [&](double share) {
    const double place = share * static_cast<double>(binned_ - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(value_at(below), value_at(below + 1), place - std::floor(place));
  };
  Seconds sum = 0;
  for (const Bin& bin : bins_) sum += bin.sum;
  return {.mean = sum / static_cast<double>(binned_),
          .p50 = percentile(0.5),
          .p90 = percentile(0.9),
          .p99 = percentile(0.99)};
}

void Tally::count_until(const RunLog& run_log, std::size_t last) {
  for (; rows < last; ++rows) {
    const Progress& progress = run_log.requests[rows];
    report.preemptions += progress.preemptions;
    if (progress.sent > report.duration) report.duration = progress.sent;
    if (!run_log.workload.is_last_round(rows)) continue;
    ++(std::isnan(progress.finished) ? report.rejected : report.completed);
    if (progress.finished > report.duration) report.duration = progress.finished;
  }
}

void Tally::measure(const RunLog& run_log, std::size_t first, std::size_t last) {
  const Workload& workload = run_log.workload;
  for (std::size_t id = first; id < last; ++id) {
    const Progress& progress = run_log.requests[id];
    if (std::isnan(progress.finished)) continue;
    const Seconds ttft = progress.ttft();
    const Seconds tpot = progress.tpot();
    const Seconds stall = stall_of(run_log, id);
    ttfts.add(ttft);
    if (!std::isnan(tpot)) tpots.add(tpot);
    if (stall > 0) stalls.add(stall);
    meets_targets = meets_targets && is_within(targets, ttft, tpot, stall);
    sums.input_tokens += workload.requests[id].input;
    sums.output_tokens += progress.generated;
    report.hit_rate += progress.cached_tokens;
    report.host_hit_rate += progress.host_tokens;
    report.handover += progress.handover;
    if (workload.round_of(id) == 0) first_sent = progress.sent;
    if (!workload.is_last_round(id)) continue;
    wholes.add(progress.finished - first_sent);
    if (!workload.turns.empty()) answers.add(ttft + reasoning_time(workload.hidden(id), tpot));
    if (std::exchange(meets_targets, true)) ++report.attainment;
  }
}

void PeriodTally::add(const RunLog& run_log, std::size_t id) {
  const Workload& workload = run_log.workload;
  const Progress& progress = run_log.requests[id];
  const bool is_first_round = workload.round_of(id) == 0;
  if (is_first_round && workload.parent_of(id) == no_parent) {
    while (period_ < history_.times().at(progress.sent)) end_period();
  }
  Period& period = history_.period(period_);
  if (is_first_round) ++period.requests;
  if (std::isnan(progress.finished)) return;
  if (is_first_round) period.waited += progress.admitted - progress.sent;
  const Seconds tpot = progress.tpot();
  ttfts_.add(progress.ttft());
  if (!std::isnan(tpot)) tpots_.add(tpot);
  meets_targets_ =
      meets_targets_ && is_within(targets_, progress.ttft(), tpot, stall_of(run_log, id));
  if (workload.is_last_round(id) && std::exchange(meets_targets_, true)) ++period.attained;
}

History PeriodTally::finish() && {
  end_period();
  return std::move(history_);
}

void PeriodTally::end_period() {
  Period& period = history_.period(period_++);
  if (ttfts_.size() > 0) period.ttft_p99 = std::exchange(ttfts_, {}).latency().p99;
  if (tpots_.size() > 0) period.tpot_p99 = std::exchange(tpots_, {}).latency().p99;
}

}  // namespace isopleth::serving
