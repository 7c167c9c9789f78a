#include "models/serving/event/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "models/core/records.hpp"
#include "models/serving/declarations.hpp"
#include "models/serving/event/cluster.hpp"
#include "models/serving/event/results.hpp"

namespace isopleth::serving {
namespace {

/// Of a trace, to find what the fleet can carry.
constexpr Count most_sampled_rows = 500'000;

class Simulator final : public Predictor {
 public:
  explicit Simulator(const EvaluatorOptions& options)
      : seed_(options.seed),
        timeline_(options.timeline),
        records_(options.records),
        wants_gaps_(options.wants(declarations().out.itl_p99) ||
                    options.wants(declarations().out.stall_p99)),
        meters_energy_(options.wants(declarations().out.gpu_power) ||
                       options.wants(declarations().out.joules_per_token)),
        wants_hours_(options.wants(declarations().out.worst_hour)) {}

  [[nodiscard]] bool samples() const override { return true; }

  Report serve(const Scenario& scenario) override {
    const Load& load = scenario.load;
    if (scenario.operation) return serve_over_time(scenario, *scenario.operation);
    if (!load.is_endless()) return serve_whole(scenario);
    Scenario longer = scenario;
    return lengthen(longer, [&](const RunLog& run_log, Rows rows, bool is_enough) {
      if (!is_enough) return std::optional<Report>();
      if (timeline_ != nullptr) run(longer, timeline_);
      const Pattern& asked =
          load.is_counted || load.pattern.trace != nullptr ? load.pattern : longer.load.pattern;
      return std::optional(
          report(longer, run_log, static_cast<std::size_t>(asked.requests * asked.rounds), rows));
    });
  }

  /// A fleet that would clear a backlog keeps up. But a flood can also thrash the cache or outgrow
  /// the graphs, as the load itself never would, so past the flood's rate the load's own run
  /// decides.
  bool sustains(const Scenario& scenario) override {
    constexpr Count first_try = 4000;
    const Saturation most = saturation(scenario);
    const double rate = scenario.load.rate;
    if (rate < most.rate() || rate >= most.link) return rate < most.rate();
    Scenario trial = scenario;
    trial.load.precision = Precision::usual;
    trial.load.pattern = scenario.load.pattern.sampled(most_sampled_rows);
    // Past the end of a trace, its lengths arrive at random.
    trial.load.pattern.requests =
        std::max(first_try / trial.load.pattern.rounds, trial.load.pattern.trace_rows + 1);
    return lengthen(trial, [&](const RunLog& run_log, Rows rows, bool is_enough) {
      if ((rate >= most.decode && is_backlogged(run_log.activity)) ||
          (rate >= most.prefill && is_backlogged(run_log.prefill_activity)))
        return std::optional(false);
      return is_enough ? std::optional(keeps_pace(run_log, rows)) : std::nullopt;
    });
  }

  Saturation saturation(const Scenario& scenario) override {
    if (!scenario.handover) return {.decode = rate_with_pauses(scenario, {}, decode_flood_)};
    const Handover& handover = *scenario.handover;
    const double prefill =
        rate_with_pauses(scenario.with_only(handover.prefill), {.decodes = false}, prefill_flood_);
    const Workload& workload = prefill_flood_.made.workload;
    Bytes bytes = 0;
    for (const Request& round : workload.requests) {
      if (round.output > 1 && last_context(round) <= scenario.fleet.longest_context())
        bytes += handover.size.sequence(round.input);
    }
    if (bytes == 0) return {.prefill = prefill};
    return {.prefill = prefill,
            .link = scenario.kv_bandwidth() / bytes * real(prefill_flood_.made.pattern.requests),
            .decode = flooded_rate(scenario, {.prefills = false}, decode_flood_)};
  }

  void forget_hardware() override {
    prefill_flood_.key = decode_flood_.key = forgetful_flood_.key = {};
  }

 private:
  struct Made {
    Pattern pattern;
    Workload workload;
  };
  struct Flood {
    std::tuple<Engine, Router, Count, Pattern> key;
    Made made;
    double rate = 0;
  };

  Report serve_whole(const Scenario& scenario) {
    const Load& load = scenario.load;
    std::shared_ptr<History> history;
    if (wants_hours_ && scenario.replays_hours()) {
      history = std::make_shared<History>(real(load.pattern.requests) / load.rate);
      history->hold(scenario.size(), 0, unbounded);
    }
    // A long run forgets the requests that are over, unless someone wants them one by one.
    const bool rolls = load.pattern.requests * load.pattern.rounds > most_default_requests &&
                       load.clients == 0 && records_ == nullptr && timeline_ == nullptr;
    const auto simulate = [&](RunLog& log) {
      if (rolls) log.past = Tally{scenario.targets};
      if (rolls && history) log.past_periods.emplace(*history, scenario.targets);
      run_cluster(scenario, log);
    };
    const RunLog run_log = run(scenario, timeline_, simulate, rolls);
    Report whole = report(scenario, run_log);
    if (history) add_requests(*history, scenario.targets, run_log);
    whole.history = history;
    return whole;
  }

  Report serve_over_time(Scenario scenario, const Operation& operation) {
    Load& load = scenario.load;
    const LoadCurve curve = operation.curve_for(load);
    const double requests = std::max(1.0, std::round(load.rate * curve.area()));
    if (requests * real(load.pattern.rounds) > most_requests)
      throw InputError(
          "this load_curve makes {:.3g} requests, and events take {:g} at most, rounds included; "
          "use a shorter curve, or --fidelity analytic",
          requests * real(load.pattern.rounds), most_requests);
    load.pattern.requests = static_cast<Count>(requests);
    load.pattern.loops = true;
    load.is_steady = false;

    std::shared_ptr<History> history;
    const RunLog run_log = run(scenario, timeline_, [&](RunLog& log) {
      history = std::make_shared<History>(run_in_operation(scenario, curve, log));
    });
    add_requests(*history, scenario.targets, run_log);
    Report whole = report(scenario, run_log);
    const FleetUsage usage = history->usage();
    whole.kv_use *= real(usage.peak()[main_pool]) / usage.mean_replicas(main_pool);
    whole.keeps_up = history->keeps_up();
    if (whole.keeps_up)
      whole.throughput = whole.throughput.times(whole.duration / curve.duration());
    whole.history = history;
    return whole;
  }

  RunLog run(const Scenario& scenario, Timeline* timeline) {
    return run(scenario, timeline, [&](RunLog& run_log) { run_cluster(scenario, run_log); });
  }

  template <class Simulate>
  RunLog run(const Scenario& scenario, Timeline* timeline, const Simulate& simulate,
             bool rolls = false) {
    constexpr Count marks = 256;
    const Pattern& pattern = scenario.load.pattern;
    RunLog run_log = ledger_for(scenario, served_, rolls);
    run_log.timeline = timeline;
    if (wants_gaps_ || scenario.targets.itl < unbounded)
      run_log.gaps = {.streams = Ledger<TokenGaps::Stream>(run_log.requests.size(), rolls)};
    run_log.meters_energy = meters_energy_;
    run_log.history_stride =
        static_cast<std::size_t>(pattern.rounds * (1 + pattern.requests / marks));
    simulate(run_log);
    if (timeline != nullptr)
      add_request_spans(run_log, scenario.handover ? "requests for decode" : scenario.fleet.name,
                        *timeline);
    return run_log;
  }

  Report report(const Scenario& scenario, const RunLog& run_log) {
    return report(scenario, run_log, run_log.requests.size(), {0, run_log.requests.size()});
  }

  Report report(const Scenario& scenario, const RunLog& run_log, std::size_t counted,
                Rows measured) {
    if (records_ != nullptr) *records_ = request_records(run_log, counted);
    return summarise(scenario, run_log, counted, measured);
  }

  /// Gives the scenario ever more requests until `judge` answers, as it must once they are enough
  /// for a steady state.
  template <class Judge>
  typename std::invoke_result_t<Judge, RunLog, Rows, bool>::value_type lengthen(Scenario& scenario,
                                                                                Judge judge) {
    /// Lives seem shorter in a run that is too short, and longer in one that falls behind.
    constexpr double margin = 1.25;
    constexpr double most_growth = 16;
    constexpr Count fewest = 100;
    Count& requests = scenario.load.pattern.requests;
    const Count most = most_default_requests / scenario.load.pattern.rounds;
    for (requests = std::max(requests, fewest);;) {
      const RunLog run_log = run(scenario, nullptr);
      const auto [rows, needed] = steady_window(scenario.load, run_log);
      if (auto verdict = judge(run_log, rows, real(requests) >= needed || requests >= most))
        return *verdict;
      requests = std::min<Count>(
          most, std::llround(std::min(margin * needed, most_growth * real(requests))));
    }
  }

  /// Whether some limit keeps requests waiting for most of the time.
  static bool is_backlogged(const Activity& activity) {
    return activity.time_limited.at(static_cast<std::size_t>(Limit::none)) < activity.busy() / 2;
  }

  /// A flood's rounds come back at once and find their contexts. Past the rate at which those that
  /// pause fill the caches, a backlog would have them computed again, or be held off by them.
  double rate_with_pauses(const Scenario& scenario, Role role, Flood& last) {
    const double flooded = flooded_rate(scenario, role, last);
    const Fleet& fleet = scenario.fleet;
    const Pattern& pattern = scenario.load.pattern;
    const Seconds paused = real(pattern.rounds - 1) * pattern.pause;
    if (paused == 0 || fleet.engine.session_kv == SessionKv::recompute) return flooded;
    const auto& rounds = last.made.workload.requests;
    double context = 0;
    for (const Request& round : rounds)
      context += real(last_context(round)) / real(std::ssize(rounds));
    const auto rate_that_fills = [&](double tokens) {
      return real(fleet.all_ranks()) * tokens / context / paused;
    };
    const double on_gpus = fleet.memory.cache / fleet.memory.per_token();
    if (fleet.engine.session_kv == SessionKv::keep)
      return std::min(flooded, rate_that_fills(on_gpus));
    // Running and finished requests take room too, and the longest pauses lose theirs first.
    const double remembering = rate_that_fills((on_gpus + fleet.engine.host.tokens) / 2);
    if (flooded <= remembering) return flooded;
    Scenario forgetful = scenario.with_only(fleet);
    forgetful.fleet.engine.session_kv = SessionKv::recompute;
    return std::min(flooded,
                    std::max(remembering, flooded_rate(forgetful, role, forgetful_flood_)));
  }

  /// With clients enough to keep every rank's queue full, and tools that take no time. A few
  /// replicas stand for all.
  double flooded_rate(const Scenario& scenario, Role role, Flood& last) const {
    constexpr Count batches = 6;
    constexpr Count replicas_that_share_prefixes = 16;
    Scenario flood = scenario.with_only(scenario.fleet);
    Fleet& fleet = flood.fleet;
    Pattern& pattern = flood.load.pattern = scenario.load.pattern.sampled(most_sampled_rows);
    const bool has_prefixes = pattern.trace != nullptr ? !pattern.trace->prefix_blocks.empty()
                                                       : pattern.prefix_tokens > 0;
    const bool routing_matters =
        role.prefills && (has_prefixes || (pattern.rounds > 1 && fleet.router != Router::sticky));
    fleet.replicas = routing_matters ? std::min(fleet.replicas, replicas_that_share_prefixes) : 1;
    const Count places = fleet.all_ranks() * most_running(fleet, pattern, role);
    pattern.pause = 0;
    // Enough that the mean length is within about 1% of the pattern's.
    const double variance = std::expm1(std::pow(pattern.output_sigma, 2)) +
                            std::pow(pattern.spread / (2 - pattern.spread), 2) / 3;
    const Count fewest_requests =
        std::llround(std::clamp(1e4 * variance / real(pattern.rounds), 1e3, 1e5));
    pattern.requests =
        std::clamp(batches * places + pattern.trace_rows, fewest_requests,
                   std::max(most_default_requests / pattern.rounds, 2 * pattern.trace_rows));
    flood.load.clients = std::min(2 * places, pattern.requests);
    const std::tuple key{fleet.engine, fleet.router, fleet.replicas, pattern};
    if (key != std::exchange(last.key, key)) {
      RunLog run_log = ledger_for(flood, last.made);
      run_alone(flood, role, run_log);
      last.rate =
          admission_rate(run_log, run_log.activity_of(role).most_running * fleet.all_ranks());
    }
    return last.rate * real(scenario.fleet.replicas) / real(fleet.replicas);
  }

  /// Once the first batch is through, and until the queue runs dry.
  static double admission_rate(const RunLog& run_log, Count most_running) {
    std::vector<Seconds> admissions;
    Seconds end = 0;
    for (const Progress& progress : run_log.requests) {
      if (std::isnan(progress.finished)) continue;
      admissions.push_back(progress.admitted);
      end = std::max(end, progress.finished);
    }
    std::ranges::sort(admissions);
    // Requests that are rejected cost nothing.
    const double requests = real(std::ssize(run_log.requests) / run_log.workload.rounds);
    const auto batch = static_cast<std::size_t>(most_running);
    // Later rounds are longer, so those of several are counted from start to end.
    if (admissions.size() < 3 * batch || batch == 0 || run_log.workload.rounds > 1)
      return requests / end;
    // Whole batches, since requests of one length are admitted in waves.
    const std::size_t last = admissions.size() - 1 - batch / 2;
    const std::size_t first = last - (last - batch) / batch * batch;
    return requests / real(std::ssize(admissions)) * static_cast<double>(last - first) /
           (admissions[last] - admissions[first]);
  }

  /// Generously: a trace's shorter prompts may come together.
  static Count most_running(const Fleet& fleet, const Pattern& pattern, Role role) {
    double prompt =
        real(std::max<Count>(1, pattern.shortest(pattern.input) - pattern.prefix_tokens));
    if (pattern.trace != nullptr) {
      prompt = 0;
      const std::span<const Request> recorded = pattern.recorded();
      for (const Request& request : recorded) prompt += request.input / real(std::ssize(recorded));
      prompt /= 2;
    }
    const double in_a_batch = role.decodes ? unbounded : 2 * fleet.engine.max_tokens / prompt;
    prompt += real((pattern.rounds - 1) * pattern.shortest(pattern.round_input)) / 2;
    return std::llround(
        std::clamp(std::min(in_a_batch, fleet.memory.cache / fleet.memory.sequence(prompt)), 1.0,
                   real(fleet.engine.max_sequences)));
  }

  RunLog ledger_for(const Scenario& scenario, Made& made, bool rolls = false) const {
    if (scenario.load.pattern != made.pattern)
      made = {scenario.load.pattern, make_workload(scenario.load.pattern, seed_)};
    return {.workload = made.workload,
            .requests = Ledger<Progress>(made.workload.requests.size(), rolls),
            .seed = seed_};
  }

  std::uint64_t seed_;
  Timeline* timeline_;
  Records* records_;
  bool wants_gaps_;
  bool meters_energy_;
  bool wants_hours_;
  Made served_;
  Flood prefill_flood_, decode_flood_, forgetful_flood_;
};

}  // namespace

std::unique_ptr<Predictor> make_simulator(const EvaluatorOptions& options) {
  return std::make_unique<Simulator>(options);
}

}  // namespace isopleth::serving
