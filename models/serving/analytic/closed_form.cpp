#include "models/serving/analytic/closed_form.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/serving/analytic/host_link.hpp"
#include "models/serving/analytic/loops.hpp"
#include "models/serving/analytic/over_time.hpp"

namespace isopleth::serving {
namespace {

std::vector<Window> windows_of(const Fleet& fleet) {
  std::vector<Window> windows;
  for (const auto& term : fleet.memory.kept_in_window.terms()) windows.push_back(term.window);
  return windows;
}

/// One pool's part in a scenario.
class Leg {
 public:
  Leg(const Scenario& scenario, const WorkloadSummary& summary, Lengths lengths, const Reuse& reuse)
      : scenario_(scenario),
        lengths_(std::move(lengths)),
        model_(scenario_.fleet, lengths_, reuse),
        inputs_{scenario_, summary, model_} {}
  Leg(const Leg&) = delete;
  Leg& operator=(const Leg&) = delete;

  [[nodiscard]] const LoopInputs& inputs() const { return inputs_; }

 private:
  Scenario scenario_;
  Lengths lengths_;
  ServiceModel model_;
  LoopInputs inputs_;
};

class Legs {
 public:
  Legs(const Scenario& scenario, const WorkloadSummary& summary, const Lengths& lengths,
       const Reuse& reuse)
      : decode_(scenario.handover ? after_front_end(scenario) : scenario, summary,
                lengths.in_steps(scenario.fleet.cost->speculation()),
                scenario.handover ? Reuse{.share = 1} : reuse) {
    if (scenario.handover)
      prefill_.emplace(scenario.with_only(scenario.prefilling()), summary,
                       lengths.prompts_only(windows_of(scenario.fleet)), reuse);
  }

  [[nodiscard]] const LoopInputs& decode() const { return decode_.inputs(); }
  [[nodiscard]] LoopResult solve() const {
    return prefill_ ? tandem(prefill_->inputs(), decode()) : one_pool(decode());
  }
  [[nodiscard]] Saturation saturation(double (*rate_of)(const ServiceModel&)) const {
    return prefill_ ? tandem_saturation(prefill_->inputs(), decode(), rate_of)
                    : Saturation{.decode = rate_of(decode().model)};
  }
  [[nodiscard]] double hit_rate() const {
    const ServiceModel& model = (prefill_ ? prefill_->inputs() : decode()).model;
    constexpr double rounding = 1e-12;
    const double share = 1 - model.mean_prompt().tokens / model.lengths().input;
    return share > rounding ? share : 0;
  }

 private:
  static Scenario after_front_end(Scenario scenario) {
    scenario.front_end = 0;
    return scenario;
  }

  Leg decode_;
  std::optional<Leg> prefill_;
};

class ClosedForm final : public Predictor {
 public:
  ClosedForm(std::uint64_t seed, Percentiles wanted)
      : seed_(seed), wanted_(wanted), demand_(seed) {}

  /// Averages know neither which round a request is in, nor who is last at a barrier.
  [[nodiscard]] bool represents(const Scenario& scenario) const override {
    return scenario.load.pattern.rounds == 1 && scenario.load.pattern.group == 0 &&
           scenario.prefilling().engine.queue_order != QueueOrder::shortest_first;
  }

  Report serve(const Scenario& scenario) override {
    if (scenario.operation) {
      // TTFT's percentiles tell how many requests can afford to wait behind a backlog.
      const bool wants_ttft = std::exchange(wanted_.of_ttft, true);
      Report report = serve_over_time(*this, demand_, scenario);
      wanted_.of_ttft = wants_ttft;
      return report;
    }
    const Lengths& lengths = lengths_of(scenario);
    if (lengths.rejected_share == 1) return {.rejected = real(scenario.load.pattern.requests)};
    // Hits depend on the room that running requests leave, and those on the hits.
    constexpr int most_passes = 4;
    constexpr double settled = 1e-4;
    Reuse reuse = reuse_beside(scenario, lengths, 0);
    for (int pass = 1;; ++pass) {
      const Legs legs(scenario, *summary_, lengths, reuse);
      const LoopResult loop =
          reuse.from_host > 0 ? solve_with_loads(scenario, lengths, reuse) : legs.solve();
      const Reuse next = scenario.handover
                             ? reuse
                             : reuse_beside(scenario, lengths, found_running(scenario, loop));
      if (pass == most_passes || std::abs(next.share + next.chance - reuse.share - reuse.chance) +
                                         std::abs(next.from_host - reuse.from_host) <
                                     settled) {
        Report report = report_of(scenario, legs, loop);
        report.host_hit_rate = reuse.from_host * report.hit_rate;
        return report;
      }
      reuse = next;
    }
  }

  Saturation saturation(const Scenario& scenario) override {
    return when_flooded(scenario, saturation_rate);
  }
  bool sustains(const Scenario& scenario) override {
    return scenario.load.rate < when_flooded(scenario, sustained_rate).rate();
  }

 private:
  Saturation when_flooded(const Scenario& scenario, double (*rate_of)(const ServiceModel&)) {
    const Fleet& fleet = scenario.fleet;
    const Lengths& lengths = lengths_of(scenario);
    if (lengths.rejected_share == 1) return {};
    Reuse reuse = reuse_beside(scenario, lengths, 0);
    if (!scenario.handover && reuse.share + reuse.chance > 0)
      reuse = reuse_beside(scenario, lengths,
                           ServiceModel(fleet, lengths, reuse).places().count / real(fleet.ranks));
    Saturation most = Legs(scenario, *summary_, lengths, reuse).saturation(rate_of);
    if (reuse.from_host > 0) {
      double& prefilling = scenario.handover ? most.prefill : most.decode;
      prefilling = std::min(prefilling, HostLink(scenario, lengths, reuse).saturation());
    }
    return most;
  }

  [[nodiscard]] LoopResult solve_with_loads(const Scenario& scenario, const Lengths& lengths,
                                            const Reuse& reuse) const {
    return HostLink(scenario, lengths, reuse).before(scenario, [&](const Scenario& delayed) {
      return Legs(delayed, *summary_, lengths, reuse).solve();
    });
  }

  /// On its rank, as a request is admitted. The first of a run find fewer.
  static double found_running(const Scenario& scenario, const LoopResult& loop) {
    const double batch = loop.step.batch.all_tokens;
    const double first = scenario.load.is_steady ? 0
                                                 : batch * real(scenario.fleet.replicas) /
                                                       real(scenario.load.pattern.requests);
    return (batch - 1) * (1 - std::min(1.0, first) / 2) / real(scenario.fleet.ranks);
  }

  const Lengths& lengths_of(const Scenario& scenario) {
    const std::vector<Window> windows = windows_of(scenario.fleet);
    Pattern pattern = scenario.load.pattern;
    if (pattern.trace == nullptr) pattern.requests = 1;
    if (pattern != pattern_ || windows != windows_) {
      summary_ = std::make_unique<WorkloadSummary>(pattern, seed_, windows);
      pattern_ = pattern;
      windows_ = windows;
    }
    return summary_->lengths(
        {scenario.prefilling().longest_context(), scenario.fleet.longest_context()});
  }

  /// With this many requests running on each rank. A host that takes what the GPUs evict, and
  /// evicts in the same order, makes one larger cache with theirs.
  Reuse reuse_beside(const Scenario& scenario, const Lengths& lengths, double running) {
    const Reuse on_gpus = reuse_in_one_tier(scenario, lengths, running);
    if (scenario.prefilling().engine.host.tokens == 0) return on_gpus;
    Scenario larger = scenario;
    Fleet& fleet = larger.handover ? larger.handover->prefill : larger.fleet;
    fleet.memory.cache += fleet.engine.host.tokens * fleet.memory.per_token();
    Reuse reuse = reuse_in_one_tier(larger, lengths, running);
    const double near = on_gpus.share + on_gpus.chance;
    if (reuse.share + reuse.chance <= near) return on_gpus;
    reuse.from_host = 1 - near / (reuse.share + reuse.chance);
    return reuse;
  }

  Reuse reuse_in_one_tier(const Scenario& scenario, const Lengths& lengths, double running) {
    const Fleet& fleet = scenario.prefilling();
    const Pattern& pattern = scenario.load.pattern;
    if (!fleet.engine.prefix_cache) return {};
    if (pattern.trace == nullptr)
      return pattern.prefix_tokens > 0 ? reuse_of_prefixes(scenario, lengths, running) : Reuse{};
    // Running requests' own blocks can be found too, so a full cache still has some.
    const Bytes held = std::min(fleet.memory.cache, Occupancy(fleet, lengths, {}).held_by(running));
    const double tokens =
        (fleet.memory.cache - held * (1 - summary_->shareable())) / fleet.memory.per_token();
    // A cache-aware router makes the ranks' caches one. Any other meets them in turn.
    if (fleet.router == Router::cache_aware)
      return {.share = summary_->hit_rate(1, tokens * real(fleet.all_ranks()))};
    const Count clients = scenario.load.clients;
    const bool leaves_ranks_idle = fleet.router != Router::round_robin && clients > 0;
    return {
        .share = summary_->hit_rate(
            leaves_ranks_idle ? std::min(clients, fleet.all_ranks()) : fleet.all_ranks(), tokens)};
  }

  [[nodiscard]] Report report_of(const Scenario& scenario, const Legs& legs,
                                 const LoopResult& loop) const {
    const LoopInputs& inputs = legs.decode();
    const Lengths& lengths = inputs.model.lengths();
    const LogNormal tpot(
        lengths.steps_per_token * loop.tpot,
        lengths.steps_per_token * std::hypot(loop.tpot_deviation, lengths.luck * loop.tpot),
        lengths.steps_per_token * loop.least_tpot);
    const auto after_steps = [&](double share) {
      return LogNormal(
                 loop.ttft.mean() + share * lengths.steps() * loop.tpot,
                 std::hypot(loop.ttft.deviation(), share * lengths.output_deviation * loop.tpot,
                            share * lengths.steps() * loop.tpot_deviation))
          .latency();
    };
    const Latency ttft = wanted_.of_ttft ? loop.ttft.latency() : Latency{.mean = loop.ttft.mean()};
    std::optional<Gaps> gaps;
    if (lengths.steps() > 0 && (wanted_.of_gaps || scenario.targets.itl < unbounded))
      gaps.emplace(inputs.model, loop.step, loop.stalls);
    // A request that stalls is the likelier to miss the target for TPOT too.
    const double decodes_in_time = std::min(tpot.share_within(scenario.targets.tpot),
                                            gaps ? gaps->share_within(scenario.targets.itl) : 1);
    const double meets_tpot = 1 - lengths.decoding_share * (1 - decodes_in_time);

    const Bytes held =
        inputs.model.occupancy().held_by(loop.running / real(scenario.fleet.all_ranks()));
    const Speculation* speculation = scenario.fleet.cost->speculation();
    const Load& load = scenario.load;
    const double answers =
        inputs.requests() /
        (load.is_steady && load.clients > 0 ? loop.steady_duration : loop.duration);
    return {
        .completed = inputs.requests(),
        .rejected = real(scenario.load.pattern.requests) * lengths.rejected_share,
        .duration = loop.duration,
        .throughput = {answers / (1 - lengths.rejected_share), answers, answers * lengths.input,
                       answers * lengths.output},
        .attainment = (1 - lengths.rejected_share) * loop.ttft.share_within(scenario.targets.ttft) *
                      meets_tpot,
        .ttft = ttft,
        .tpot = tpot.latency(),
        .e2e = after_steps(1),
        .itl_p99 = gaps && wanted_.of_gaps ? gaps->percentile(0.99) : 0,
        .stall_p99 = gaps ? gaps->percentile_of_longest(0.99) : 0,
        .answer = lengths.hidden > 0 ? after_steps(lengths.hidden / (lengths.output - 1)) : ttft,
        .handover = loop.handover,

        .limit = loop.limit,
        .batch = lengths.steps() > 0 ? loop.step.batch : Batch{},
        .tokens_per_step = speculation != nullptr ? speculation->mean_tokens() : 1,
        .hit_rate = legs.hit_rate(),
        .kv_use = std::min(1.0, held / scenario.fleet.memory.cache),
        .preemptions = loop.stalls.preemptions * inputs.requests()};
  }

  std::uint64_t seed_;
  Percentiles wanted_;
  Demand demand_;
  Pattern pattern_;
  std::vector<Window> windows_;
  std::unique_ptr<WorkloadSummary> summary_;
};

}  // namespace

std::unique_ptr<Predictor> make_closed_form(std::uint64_t seed, Percentiles wanted) {
  return std::make_unique<ClosedForm>(seed, wanted);
}

}  // namespace isopleth::serving
