#include "models/serving/event/tally.hpp"

#include <cmath>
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

}  // namespace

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
