#include "models/training/analytic/evaluator.hpp"

#include <span>

#include "models/training/analytic/island.hpp"
#include "models/training/analytic/run_columns.hpp"
#include "models/training/analytic/step_floor.hpp"
#include "models/training/analytic/wan_wait.hpp"
#include "models/training/cost/stragglers.hpp"
#include "models/training/results/diagnostics.hpp"
#include "models/training/results/intervals.hpp"
#include "models/training/results/reporter.hpp"

namespace isopleth::training {
namespace {

class AnalyticEvaluator final : public Evaluator, ObjectiveBound {
 public:
  AnalyticEvaluator(const Sources& sources, const EvaluatorOptions& options)
      : has_sites_(sources.has_sites()), fleet_(sources), reporter_(options.wanted) {}

  void evaluate(const Point& point, int first_changed_stage, Outcome& outcome) override {
    if (first_changed_stage == setup_stage) forget_losses();
    if (fleet_.update(point, first_changed_stage, outcome)) time_run(point, outcome);
  }

  void judged_by(const std::vector<std::size_t>& metrics) override { reporter_.be_brief(metrics); }

  void complete(const Point& point, Outcome& outcome) override {
    if (reporter_.is_brief()) reporter_.report_rest(point, fleet_, wan_, timing_, outcome);
  }

  ObjectiveBound* bound_on(MetricKey objective, bool maximize) override {
    floor_ = has_sites_ ? std::nullopt : StepFloor::for_goal(objective, maximize);
    return floor_ ? this : nullptr;
  }

  ColumnEvaluator* columns() override {
    if (has_sites_ || reporter_.wants_intervals()) return nullptr;
    columns_ = run_columns({fleet_, islands_, timing_, lockstep_wait_, wan_, reporter_});
    return columns_.get();
  }

  void evaluate_with(const std::vector<double>& constants, const Point& point,
                     Outcome& outcome) override {
    reporter_.forget_losses();
    if (fleet_.update_with(constants_from(constants), point, outcome)) time_run(point, outcome);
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
  bool let_vary(std::size_t parameter) override { return floor_ && floor_->let_vary(parameter); }

  double at(const Point& point, int first_changed_stage) override {
    if (!floor_) return no_value;
    if (first_changed_stage == setup_stage) forget_losses();
    if (!fleet_.update_layout(point, first_changed_stage)) return floor_->worst();
    const IslandPlan& plan = fleet_.plans().front();
    layer_times_.resize(1);
    if (fleet_.take_changed_layers())
      time_layers(plan.setup, plan.layout, plan.kernels, layer_times_.front());
    return floor_->best(point, plan, layer_times_.front());
  }

  void forget_losses() {
    reporter_.forget_losses();
    if (floor_) floor_->forget_losses();
  }

  void time_run(const Point& point, Outcome& outcome) {
    if (const int from = fleet_.take_changed_stage(); from <= step_stage) time_islands(point, from);
    if (!wan_.read(point, fleet_)) {
      outcome.rule_out(Infeasible::group_size);
      return;
    }
    time_wide_area();
    reporter_.report(point, fleet_, wan_, timing_, outcome);
  }

  void time_islands(const Point& point, int from) {
    const std::span<const IslandPlan> plans = fleet_.plans();
    layer_times_.resize(plans.size());
    islands_.resize(plans.size());
    timing_.islands.resize(plans.size());
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const IslandPlan& plan = plans[i];
      if (from <= network_stage)
        time_layers(plan.setup, plan.layout, plan.kernels, layer_times_[i]);
      if (from <= island_stage) {
        islands_[i] = time_island(plan.setup, plan.layout, plan.strategy, plan.kernels, plan.shards,
                                  *plan.stage_map, layer_times_[i]);
      }
      timing_.islands[i] = island_step(islands_[i], plan.micro_batches);
    }
    lockstep_wait_ = 0;
    if (const double jitter = in_.failures.jitter(point); jitter > 0) add_stragglers(jitter);
    timing_.find_slowest();
  }

  /// A replica goes at the pace of its slowest GPU. Replicas that meet in every step go at the pace
  /// of the slowest anywhere; over a round of many steps, their luck evens out.
  void add_stragglers(double jitter) {
    const std::span<const IslandPlan> plans = fleet_.plans();
    const auto lag = [&](std::size_t i, double replicas) {
      const double gpus =
          replicas * real(plans[i].layout.fabric.gpus) * real(plans[i].layout.wan_pp);
      return timing_.islands[i][Part::compute] * jitter * expected_slowest(gpus);
    };
    for (std::size_t i = 0; i < plans.size(); ++i) timing_.islands[i][Part::overhead] += lag(i, 1);
    timing_.find_slowest();
    lockstep_wait_ = lag(timing_.slowest, real(fleet_.replicas())) - lag(timing_.slowest, 1);
  }

  void time_wide_area() {
    const IslandPlan& plan = fleet_.plans()[timing_.slowest];
    const IslandTimes& island = islands_[timing_.slowest];
    const Seconds crossings =
        plan.layout.wan_pp > 1 ? wait_for_crossings(wan_, plan, island.stages) : 0;
    timing_.sync_time = 0;
    timing_.wan_wait = crossings;
    timing_.straggler_wait = 0;
    if (fleet_.replicas() == 1) return;

    timing_.sync_time =
        real(wan_.fragments) * wan_.exchange_time(wan_.payload / real(wan_.fragments));
    timing_.wan_wait += wait_for_exchange(wan_, timing_.sync_time, timing_.own_step + crossings,
                                          island.gradient_window);
    if (lockstep_wait_ > 0)
      timing_.straggler_wait = lockstep_wait_ / std::sqrt(real(wan_.inner_steps));
  }

  const Inputs& in_ = declarations().in;
  bool has_sites_;
  Fleet fleet_;
  /// For each island plan of the fleet.
  std::vector<LayerTimes> layer_times_;
  std::vector<IslandTimes> islands_;
  Seconds lockstep_wait_ = 0;
  WideArea wan_;
  StepTiming timing_;
  Reporter reporter_;
  std::optional<StepFloor> floor_;
  std::unique_ptr<ColumnEvaluator> columns_;
};

}  // namespace

std::unique_ptr<Evaluator> analytic_evaluator(const Sources& sources,
                                              const EvaluatorOptions& options) {
  return std::make_unique<AnalyticEvaluator>(sources, options);
}

}  // namespace isopleth::training
