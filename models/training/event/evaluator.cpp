#include "models/training/event/evaluator.hpp"

#include <algorithm>

#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_01.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include "models/core/error.hpp"
#include "models/training/cost/stragglers.hpp"
#include "models/training/event/rounds.hpp"
#include "models/training/results/diagnostics.hpp"
#include "models/training/results/intervals.hpp"
#include "models/training/results/reporter.hpp"

namespace isopleth::training {
namespace {

/// With jitter, this many different steps are simulated, and rounds draw from them.
constexpr std::size_t sample_steps = 16;
constexpr double fastest_pace = 0.05;
constexpr Count most_replicas = 128;

/// By step, then stage. Each GPU draws a speed for the step, and a stage has its slowest's. Each
/// stage's draws cover the range evenly, so that few steps give a steady mean.
std::vector<std::vector<double>> draw_paces(const Layout& layout, double jitter,
                                            boost::random::mt19937_64& random) {
  const std::size_t steps = jitter > 0 ? sample_steps : 1;
  std::vector paces(steps, std::vector<double>(static_cast<std::size_t>(layout.stages()), 1));
  for (std::size_t stage = 0; jitter > 0 && stage < paces.front().size(); ++stage) {
    for (std::size_t step = 0; step < steps; ++step) {
      const double probability =
          (static_cast<double>(step) + boost::random::uniform_01<>()(random)) / sample_steps;
      const double slowest =
          quantile_of_slowest(std::clamp(probability, 1e-9, 1 - 1e-9), real(layout.stage_gpus()));
      paces[step][stage] = std::max(fastest_pace, 1 + jitter * slowest);
      std::swap(
          paces[step][stage],
          paces[boost::random::uniform_int_distribution<std::size_t>(0, step)(random)][stage]);
    }
  }
  return paces;
}

Times mean_of(const std::vector<SimulatedStep>& steps) {
  Times mean;
  for (const SimulatedStep& step : steps)
    mean = mean + 1 / static_cast<double>(steps.size()) * step.parts;
  return mean;
}

class EventEvaluator final : public Evaluator {
 public:
  EventEvaluator(const Sources& sources, const EvaluatorOptions& options)
      : options_(options), fleet_(sources), reporter_(options.wanted) {}

  void evaluate(const Point& point, int first_changed_stage, Outcome& outcome) override {
    if (first_changed_stage == setup_stage) reporter_.forget_losses();
    if (!fleet_.update(point, first_changed_stage, outcome)) return;
    if (!wan_.read(point, fleet_)) {
      outcome.rule_out(Infeasible::group_size);
      return;
    }
    if (fleet_.replicas() > most_replicas) {
      throw InputError("events simulate at most {} replicas; use the closed form for more islands",
                       most_replicas);
    }
    // Identical steps are simulated once. Only a pipeline across islands feels the wide area in
    // them.
    const bool crosses = fleet_.plans().front().layout.wan_pp > 1;
    if (fleet_.take_changed_stage() <= step_stage) {
      steps_ = simulate_steps(point, {.timeline = crosses ? nullptr : options_.timeline});
      timing_.islands.resize(steps_.size());
      std::ranges::transform(steps_, timing_.islands.begin(), mean_of);
      timing_.find_slowest();
    }
    if (crosses)
      steps_ = simulate_steps(
          point, {.uplink = wan_.uplink, .link = wan_.link, .timeline = options_.timeline});
    simulate_wide_area();
    reporter_.report(point, fleet_, wan_, timing_, outcome);
  }

  [[nodiscard]] Features features(const Point& /*point*/,
                                  const Outcome& /*outcome*/) const override {
    Features features;
    describe_step(fleet_, timing_, features);
    return features;
  }

  [[nodiscard]] Findings findings(const Point& point, const Outcome& outcome) const override {
    return outcome.feasible ? describe_run(point, fleet_, wan_, timing_)
                            : describe_infeasible(fleet_);
  }

 private:
  [[nodiscard]] std::vector<std::vector<SimulatedStep>> simulate_steps(
      const Point& point, const StepConditions& shared) const {
    boost::random::mt19937_64 random(options_.seed);
    std::vector<std::vector<SimulatedStep>> all;
    for (const IslandPlan& plan : fleet_.plans()) {
      std::vector<SimulatedStep>& steps = all.emplace_back();
      StepConditions conditions = shared;
      for (std::vector<double>& paces :
           draw_paces(plan.layout, declarations().in.failures.jitter(point), random)) {
        conditions.paces = std::move(paces);
        steps.push_back(simulate_step(plan, conditions));
        conditions.timeline = nullptr;  // The first step stands for the others.
      }
    }
    return all;
  }

  /// The wide area is charged what the run would gain if it were free.
  void simulate_wide_area() {
    const Seconds alone = timing_.own_step;
    const Seconds own = mean_of(steps_[timing_.slowest]).total();
    timing_.wan_wait = std::max(0.0, own - alone);
    timing_.straggler_wait = 0;
    timing_.sync_time = 0;
    if (fleet_.replicas() == 1) return;

    const SiteNetwork network = wan_.spelled_out();
    RoundConditions conditions{.wan = wan_,
                               .network = network,
                               .steps = steps_,
                               .seed = options_.seed,
                               .timeline = options_.timeline};
    const Seconds step = simulate_rounds(conditions);
    conditions.is_free = true;
    conditions.timeline = nullptr;
    const Seconds if_free = steps_.front().size() > 1 ? simulate_rounds(conditions) : own;
    timing_.wan_wait += std::max(0.0, step - if_free);
    timing_.straggler_wait = std::max(0.0, if_free - own);
    timing_.sync_time =
        real(wan_.fragments) * simulate_exchange(network, wan_.payload / real(wan_.fragments));
  }

  EvaluatorOptions options_;
  Fleet fleet_;
  WideArea wan_;
  /// For each island plan of the fleet.
  std::vector<std::vector<SimulatedStep>> steps_;
  StepTiming timing_;
  Reporter reporter_;
};

}  // namespace

std::unique_ptr<Evaluator> event_evaluator(const Sources& sources,
                                           const EvaluatorOptions& options) {
  return std::make_unique<EventEvaluator>(sources, options);
}

}  // namespace isopleth::training
