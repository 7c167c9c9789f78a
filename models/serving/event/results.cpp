#include "models/serving/event/results.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "models/core/text.hpp"

namespace isopleth::serving {
namespace {

/// A limit is named once requests have waited on it for this share of the ranks' busy time.
constexpr double binding_share = 0.2;

/// Of the gaps that end while these rows arrive, or after that if they are the last.
Seconds itl_p99(const RunLog& run_log, Rows rows) {
  if (!run_log.gaps) return 0;
  const std::size_t stride = run_log.history_stride;
  return run_log.gaps->all.percentile(
      0.99, rows.first / stride + 1,
      rows.last < run_log.requests.size() ? rows.last / stride : run_log.history.size());
}

/// The budget also holds requests back for a while whenever one of the others lets several in.
Limit binding_limit(const Activity& activity) {
  for (const Limit limit : {Limit::kv_capacity, Limit::batch_size, Limit::token_budget}) {
    if (activity.time_limited.at(static_cast<std::size_t>(limit)) > binding_share * activity.busy())
      return limit;
  }
  return Limit::none;
}

Tally tally_of(const Scenario& scenario, const RunLog& run_log, std::size_t counted,
               Rows measured) {
  Tally tally = run_log.past.value_or(Tally{scenario.targets});
  for (LatencySample* times : {&tally.ttfts, &tally.tpots, &tally.wholes})
    times->reserve(measured.last - measured.first);
  tally.measure(run_log, std::max(measured.first, tally.rows), measured.last);
  tally.count_until(run_log, counted);
  return tally;
}

void add_activity(Report& report, const Activity& activity, Seconds span) {
  const double decoded = std::max(1.0, activity.decoded);
  report.batch = {.decodes = activity.seen.decodes / decoded,
                  .all_tokens = activity.seen.all_tokens / decoded,
                  .cache_reads = activity.seen.cache_reads / decoded};
  report.tokens_per_step = 1 + activity.accepted / decoded;
  report.kv_use = std::min(1.0, activity.kv_seconds / span);
  report.limit = binding_limit(activity);
}

/// Between the marks of the history that are next before these rows; no value if they are one.
Watts power_between(const RunLog& run_log, Rows rows) {
  const std::size_t stride = run_log.history_stride;
  if (run_log.history.empty() || stride == 0) return no_value;
  const std::size_t last = std::min(rows.last / stride, run_log.history.size() - 1);
  const std::size_t first = std::min(rows.first / stride, last);
  const Seconds span = run_log.requests[last * stride].sent - run_log.requests[first * stride].sent;
  return span > 0 ? (run_log.history[last].energy - run_log.history[first].energy) / span
                  : no_value;
}

}  // namespace

Report summarise(const Scenario& scenario, const RunLog& run_log, std::size_t counted,
                 Rows measured) {
  const auto rounds = static_cast<std::size_t>(run_log.workload.rounds);
  Tally tally = tally_of(scenario, run_log, counted, measured);
  Report report = tally.report;
  report.switched_at = run_log.switched_at;
  if (tally.wholes.size() == 0) return report;
  Throughput& sums = tally.sums;
  sums.requests = real(static_cast<Count>((measured.last - measured.first) / rounds));
  sums.answers = static_cast<double>(tally.wholes.size());
  report.attainment /= sums.requests;
  report.hit_rate /= sums.input_tokens;
  report.host_hit_rate /= sums.input_tokens;
  report.ttft = tally.ttfts.latency();
  report.tpot = tally.tpots.latency();
  report.e2e = tally.wholes.latency();
  report.itl_p99 = itl_p99(run_log, measured);
  report.stall_p99 = tally.stalls.latency().p99;
  report.answer = tally.answers.size() == 0 ? report.ttft : tally.answers.latency();
  report.handover /= static_cast<double>(tally.ttfts.size());

  if (measured.last < run_log.requests.size()) {
    const auto history = [&](std::size_t row) {
      return run_log.history[row / run_log.history_stride];
    };
    const Seconds span =
        run_log.requests[measured.last].sent - run_log.requests[measured.first].sent;
    add_activity(report, history(measured.last).since(history(measured.first)), span);
    report.throughput = sums.times(1 / span);
    report.throughput.working_power = power_between(run_log, measured);
    return report;
  }
  add_activity(report, run_log.activity, report.duration);
  const Load& load = scenario.load;
  const std::optional<double> steady =
      load.is_steady && load.clients > 0 ? steady_token_rate(load, run_log) : std::nullopt;
  report.throughput = sums.times(steady ? *steady / sums.output_tokens : 1 / report.duration);
  const Rows settled{static_cast<std::size_t>(2 * load.clients) * rounds, counted - 1};
  const Watts while_steady = steady ? power_between(run_log, settled) : no_value;
  report.throughput.working_power =
      std::isnan(while_steady) ? run_log.activity.energy / report.duration : while_steady;
  return report;
}

void add_requests(History& history, const Targets& targets, const RunLog& run_log) {
  PeriodTally tally = run_log.past_periods.value_or(PeriodTally(history, targets));
  for (std::size_t id = run_log.past ? run_log.past->rows : 0; id < run_log.requests.size(); ++id)
    tally.add(run_log, id);
  history = std::move(tally).finish();
}

Records request_records(const RunLog& run_log, std::size_t counted) {
  const auto lines = run_log.workload.lines.first(std::min(counted, run_log.workload.lines.size()));
  Records records{.lines = {lines.begin(), lines.end()}};
  for (const std::string& name :
       split("arrived_at num_prefill_tokens num_decode_tokens rejected replica queue_ms ttft_ms "
             "tpot_ms e2e_ms cached_tokens preemptions round kv_transfer_ms"))
    records.columns.push_back({name});
  for (std::size_t id = 0; id < counted; ++id) {
    const Progress& progress = run_log.requests[id];
    const Request& request = run_log.workload.requests[id];
    const bool is_rejected = std::isnan(progress.finished);
    const Count round = run_log.workload.round_of(id);
    auto column = records.columns.begin();
    for (const double value :
         {run_log.requests[is_rejected ? id - static_cast<std::size_t>(round) : id].sent,
          real(request.input), real(request.output), is_rejected ? 1.0 : 0.0,
          is_rejected ? no_value : real(progress.replica),
          (progress.admitted - progress.sent) / millisecond, progress.ttft() / millisecond,
          progress.tpot() / millisecond, (progress.finished - progress.sent) / millisecond,
          real(progress.cached_tokens), real(progress.preemptions), real(round),
          progress.handover / millisecond}) {
      (column++)->values.push_back(value);
    }
  }
  return records;
}

void add_request_spans(const RunLog& run_log, const char* pool, Timeline& timeline) {
  for (std::size_t id = 0; id < run_log.requests.size() && !timeline.is_cut_short; ++id) {
    const Progress& progress = run_log.requests[id];
    const auto add = [&](const char* phase, Seconds start, Seconds end) {
      if (end > start)
        timeline.add({fmt::format("{} {}", pool, progress.replica), phase,
                      fmt::format("request {}", id), start, end});
    };
    add("waiting", progress.sent, progress.admitted);
    add("prefilling", progress.admitted, progress.first_token - progress.handover);
    add("handing over", progress.first_token - progress.handover, progress.first_token);
    add("decoding", progress.first_token, progress.finished);
  }
}

}  // namespace isopleth::serving
