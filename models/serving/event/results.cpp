#include "models/serving/event/results.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "models/core/text.hpp"

namespace isopleth::serving {
namespace {

/// A limit is named once requests have waited on it for this share of the ranks' busy time.
constexpr double binding_share = 0.2;

Seconds ttft_of(const Progress& progress) { return progress.first_token - progress.sent; }

Seconds tpot_of(const Progress& progress) {
  return progress.generated > 1
             ? (progress.finished - progress.first_token) / (progress.generated - 1)
             : no_value;
}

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

Report count_requests(const RunLog& run_log, std::size_t rows) {
  const auto rounds = static_cast<std::size_t>(run_log.workload.rounds);
  Report report{.duration = run_log.requests[rows - rounds].sent,
                .switched_at = run_log.switched_at};
  for (std::size_t id = 0; id < rows; ++id) {
    const Progress& progress = run_log.requests[id];
    report.preemptions += progress.preemptions;
    if (!run_log.workload.is_last_round(id)) continue;
    ++(std::isnan(progress.finished) ? report.rejected : report.completed);
    if (progress.finished > report.duration) report.duration = progress.finished;
  }
  return report;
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
  const Workload& workload = run_log.workload;
  const auto rounds = static_cast<std::size_t>(workload.rounds);
  Report report = count_requests(run_log, counted);
  Throughput sums{.requests = real(static_cast<Count>((measured.last - measured.first) / rounds))};
  std::vector<Seconds> ttfts;
  std::vector<Seconds> tpots;
  std::vector<Seconds> wholes;
  std::vector<Seconds> answers;
  std::vector<Seconds> stalls;
  for (std::vector<Seconds>* values : {&ttfts, &tpots, &wholes})
    values->reserve(measured.last - measured.first);
  bool meets_targets = true;
  for (std::size_t id = measured.first; id < measured.last; ++id) {
    const Progress& progress = run_log.requests[id];
    if (std::isnan(progress.finished)) continue;
    const Seconds tpot = tpot_of(progress);
    ttfts.push_back(ttft_of(progress));
    if (!std::isnan(tpot)) tpots.push_back(tpot);
    const Seconds stall = stall_of(run_log, id);
    if (stall > 0) stalls.push_back(stall);
    meets_targets = meets_targets && is_within(scenario.targets, ttfts.back(), tpot, stall);
    sums.input_tokens += workload.requests[id].input;
    sums.output_tokens += progress.generated;
    report.hit_rate += progress.cached_tokens;
    report.host_hit_rate += progress.host_tokens;
    report.handover += progress.handover;
    if (!workload.is_last_round(id)) continue;
    wholes.push_back(progress.finished - run_log.requests[id + 1 - rounds].sent);
    if (!workload.turns.empty())
      answers.push_back(ttfts.back() + reasoning_time(workload.hidden(id), tpot));
    if (std::exchange(meets_targets, true)) ++report.attainment;
  }
  if (wholes.empty()) return report;
  sums.answers = real(std::ssize(wholes));
  report.attainment /= sums.requests;
  report.hit_rate /= sums.input_tokens;
  report.host_hit_rate /= sums.input_tokens;
  report.ttft = latency_of(ttfts);
  report.tpot = latency_of(tpots);
  report.e2e = latency_of(wholes);
  report.itl_p99 = itl_p99(run_log, measured);
  report.stall_p99 = latency_of(stalls).p99;
  report.answer = answers.empty() ? report.ttft : latency_of(answers);
  report.handover /= real(std::ssize(ttfts));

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
  const auto rounds = static_cast<std::size_t>(run_log.workload.rounds);
  const std::vector<Progress>& requests = run_log.requests;
  std::size_t first = 0;
  for (std::size_t index = 0; index < history.times().count; ++index) {
    Period& period = history.period(index);
    std::vector<Seconds> ttfts;
    std::vector<Seconds> tpots;
    for (; first < requests.size() && history.times().at(requests[first].sent) <= index;
         first += rounds) {
      ++period.requests;
      if (std::isnan(requests[first].finished)) continue;
      period.waited += requests[first].admitted - requests[first].sent;
      bool meets_targets = true;
      for (std::size_t id = first; id < first + rounds; ++id) {
        const Seconds tpot = tpot_of(requests[id]);
        ttfts.push_back(ttft_of(requests[id]));
        if (!std::isnan(tpot)) tpots.push_back(tpot);
        meets_targets =
            meets_targets && is_within(targets, ttfts.back(), tpot, stall_of(run_log, id));
      }
      if (meets_targets) ++period.attained;
    }
    if (!ttfts.empty()) period.ttft_p99 = latency_of(ttfts).p99;
    if (!tpots.empty()) period.tpot_p99 = latency_of(tpots).p99;
  }
}

Records request_records(const RunLog& run_log, std::size_t counted) {
  Records records{.lines = run_log.workload.lines};
  records.lines.resize(std::min(counted, records.lines.size()));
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
          (progress.admitted - progress.sent) / millisecond, ttft_of(progress) / millisecond,
          tpot_of(progress) / millisecond, (progress.finished - progress.sent) / millisecond,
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
