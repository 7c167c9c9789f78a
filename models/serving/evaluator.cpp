#include "models/serving/evaluator.hpp"

#include <cmath>
#include <optional>

#include "models/serving/analytic/closed_form.hpp"
#include "models/serving/analytic/demand.hpp"
#include "models/serving/event/simulator.hpp"
#include "models/serving/plan/read_scenario.hpp"
#include "models/serving/results/bill.hpp"
#include "models/serving/results/bottleneck.hpp"
#include "models/serving/results/capacity.hpp"
#include "models/serving/results/diagnostics.hpp"
#include "models/serving/results/energy.hpp"
#include "models/serving/results/features.hpp"
#include "models/serving/results/intervals.hpp"
#include "models/serving/results/measure.hpp"
#include "models/serving/results/operation_findings.hpp"
#include "models/serving/results/pool_capacity.hpp"
#include "models/serving/results/report_metrics.hpp"

namespace isopleth::serving {
namespace {

std::unique_ptr<Predictor> make_predictor(const EvaluatorOptions& options) {
  if (options.fidelity == Fidelity::event) return make_simulator(options);
  const Outputs& out = declarations().out;
  return make_closed_form(options.seed,
                          {.of_ttft = options.wants(out.ttft.p50) || options.wants(out.ttft.p90) ||
                                      options.wants(out.ttft.p99) || options.wants(out.answer_p99),
                           .of_gaps = options.wants(out.itl_p99) || options.wants(out.stall_p99)});
}

class ServingEvaluator final : public Evaluator {
 public:
  ServingEvaluator(const Sources& sources, const EvaluatorOptions& options)
      : sources_(sources),
        options_(options),
        predictor_(make_predictor(options)),
        searcher_(make_predictor({.fidelity = options.fidelity, .seed = options.seed})),
        guide_(options.fidelity == Fidelity::event ? make_closed_form(options.seed) : nullptr),
        wants_intervals_(has_interval(declarations().spec, options.wanted)),
        demand_(options.seed) {}

  void evaluate(const Point& point, int first_changed_stage, Outcome& outcome) override {
    if (first_changed_stage == setup_stage || !cluster_) {
      cluster_.emplace(sources_, point);
      tune(point, nullptr);
    }
    if (first_changed_stage <= load_stage || !is_served_) serve(point);
    answer(point, outcome);
  }

  void evaluate_with(const std::vector<double>& constants, const Point& point,
                     Outcome& outcome) override {
    if (!cluster_) cluster_.emplace(sources_, point);
    is_fitting_records_ = options_.records != nullptr;
    tune(point, &constants);
    serve(point);
    answer(point, outcome);
  }

  [[nodiscard]] Features features(const Point& /*point*/, const Outcome& outcome) const override {
    return features_of(*cluster_, scenario_, report_, outcome);
  }

  [[nodiscard]] Findings findings(const Point& point, const Outcome& outcome) const override {
    if (!outcome.feasible) return {};
    Findings found =
        diagnose(scenario_, report_, searcher_->saturation(scenario_), options_, outcome);
    if (options_.wants(out_.min_replicas) && std::isnan(outcome.metrics[out_.min_replicas.index]))
      found.warnings.push_back(why_no_fleet_suffices(*searcher_, scenario_));
    add_pools(found, *cluster_, scenario_.size());
    if (report_.history)
      add_operation(found, point, *cluster_, scenario_, report_, guide_ != nullptr);
    return found;
  }

 private:
  void tune(const Point& point, const std::vector<double>* fitted) {
    cluster_->cost_iterations(point, fitted);
    searcher_->forget_hardware();
  }

  /// Everything but the price.
  void serve(const Point& point) {
    is_served_ = false;
    served_ = {.metrics = std::vector(declarations().spec.metrics.size(), no_value)};
    cluster_->divide_memory(point);
    if (cluster_->rules_out(point, served_)) return;
    scenario_ = read_scenario(point, sources_, *cluster_);
    if (!predictor_->represents(scenario_)) return served_.rule_out(Infeasible::needs_events);
    if (is_fitting_records_) scenario_.load.is_steady = false;
    // Records are read one by one, and a flood would cost more than they do.
    find_capacities(*searcher_, scenario_, guide_.get());
    keeps_up_ = is_fitting_records_ || is_sustainable(*searcher_, scenario_);
    report_ = measure(*predictor_, *searcher_, scenario_, keeps_up_);
    if (report_.throughput.answers == 0) return reject_all();
    keeps_up_ = keeps_up_ && report_.keeps_up;

    used_gpus_ = real(cluster_->gpus(point));
    if (scenario_.operation) {
      usage_ = report_.history->usage();
      used_gpus_ =
          usage_.mean_of([&](const FleetSize& size) { return real(cluster_->gpus(size)); });
      scenario_ = scenario_.resized(usage_.peak());
    } else if (!report_.history && options_.wants(out_.worst_hour) && scenario_.replays_hours()) {
      Scenario over_time = scenario_;
      over_time.operation.emplace();
      report_.history = searcher_->serve(over_time).history;
    }
    report_rates(out_, scenario_, report_, used_gpus_, keeps_up_, served_);
    report_state(out_, scenario_, report_, served_);
    report_bottleneck();
    if (options_.wants(out_.gpu_power) || options_.wants(out_.joules_per_token)) report_energy();
    if (options_.wants(out_.max_request_rate) || options_.wants(out_.cost_at_capacity))
      served_[out_.max_request_rate] =
          max_request_rate(*searcher_, scenario_.unscaled(), guide_.get());
    if (options_.wants(out_.min_replicas))
      served_[out_.min_replicas] = min_replicas(*searcher_, scenario_.unscaled());
    if (wants_intervals_) find_intervals(point);
    is_served_ = true;
  }

  /// On a slower stack, an autoscaler is set to a lower rate and holds more replicas.
  void find_intervals(const Point& point) {
    const std::vector<double>& factors =
        intervals_.factors(sources_.setup.evidence(point), features(point, served_));
    Predictor& closed_form = guide_ ? *guide_ : *searcher_;
    report_intervals(out_, scenario_, factors, closed_form, served_);
    if (!scales()) return;
    const auto [least, most] = capacity_range(closed_form, in_steady_state(scenario_), factors);
    demand_.follow(scenario_);
    const auto usage_at = [&](double capacity) {
      return demand_.history_of(demand_.paths(capacity)).usage();
    };
    expected_usage_ = {usage_at(most), usage_at(1), usage_at(least)};
  }

  [[nodiscard]] bool scales() const { return scenario_.operation && scenario_.operation->scales(); }

  void reject_all() {
    const Count shortest = scenario_.load.pattern.contexts().first;
    const Count limit = scenario_.fleet.engine.max_model_len;
    if (scenario_.longest_context() == limit - 1 || shortest >= limit)
      return served_.rule_out(Infeasible::context, {real(shortest + 1), real(limit)});
    served_.rule_out(Infeasible::kv_capacity, {real(shortest), real(scenario_.longest_context())});
  }

  void report_energy() {
    const Watts power = total_power(scenario_, report_);
    served_[out_.gpu_power] = power / used_gpus_;
    served_[out_.joules_per_token] = power / report_.throughput.output_tokens;
  }

  void report_bottleneck() {
    const auto parts = tpot_parts(*scenario_.fleet.cost, report_);
    for (std::size_t i = 0; i < parts.size(); ++i)
      served_[out_.tpot_parts.at(i)] = parts.at(i) / millisecond;
    served_.bottleneck = static_cast<std::size_t>(
        keeps_up_ ? find_bottleneck(scenario_, report_, parts)
                  : overloaded_leg(report_, searcher_->saturation(scenario_)));
  }

  void answer(const Point& point, Outcome& outcome) const {
    outcome = served_;
    if (!outcome.feasible) return;
    const Bill peak = bill_at(*cluster_, point, scenario_.size());
    outcome[out_.gpus] = peak.gpus;
    outcome[out_.idle_gpus] = peak.gpus - real(cluster_->gpus(scenario_.size()));
    if (scenario_.operation) {
      report_bill(bill_over(*cluster_, point, usage_), usage_.duration(), outcome);
    } else {
      report_bill(peak, report_.duration, outcome);
    }
    report_spending_intervals(point, outcome);

    // The more tokens, the less each costs.
    const auto price = [&](const IntervalKeys& cost, const IntervalKeys& rate, double tokens_each,
                           const std::array<Dollars, 3>& per_hour) {
      const auto for_a_million = [&](Dollars spent, MetricKey end) {
        return outcome[end] > 0 ? spent / hour * 1e6 / (outcome[end] * tokens_each) : no_value;
      };
      outcome[cost.of] = for_a_million(per_hour[1], rate.of);
      cost.set(outcome, for_a_million(per_hour[0], rate.high),
               for_a_million(per_hour[2], rate.low));
    };
    const IntervalOutputs& intervals = out_.intervals;
    const IntervalKeys& hourly = intervals.spending.front();
    price(intervals.cost_per_million, intervals.throughput.front(), 1,
          {outcome[hourly.low], outcome[hourly.of], outcome[hourly.high]});
    const LoadCurve* curve = sources_.curve(point);
    price(intervals.cost_at_capacity, intervals.max_request_rate,
          (curve != nullptr ? curve->mean() : 1) * report_.throughput.output_tokens /
              report_.throughput.requests,
          {peak.per_hour, peak.per_hour, peak.per_hour});
  }

  void report_spending_intervals(const Point& point, Outcome& outcome) const {
    std::array<Bill, 3> bills{};
    if (wants_intervals_ && scales())
      std::ranges::transform(expected_usage_, bills.begin(), [&](const FleetUsage& usage) {
        return bill_over(*cluster_, point, usage);
      });
    const auto spread = [&](const IntervalKeys& keys, double Bill::* field) {
      const auto& [low, usual, high] = bills;
      const auto end = [&](const Bill& bill) {
        return outcome[keys.of] * (usual.*field > 0 ? bill.*field / usual.*field : 1);
      };
      keys.set(outcome, end(low), end(high));
    };
    for (const IntervalKeys& keys : out_.intervals.spending) spread(keys, &Bill::per_hour);
    spread(out_.intervals.gpu_hours, &Bill::gpus);
    // The more GPUs it takes, the fewer tokens each gives.
    if (const auto& [low, usual, high] = bills; usual.gpus > 0) {
      const IntervalKeys& each = out_.intervals.throughput.at(1);
      each.set(outcome, outcome[each.low] * usual.gpus / high.gpus,
               outcome[each.high] * usual.gpus / low.gpus);
    }
  }

  const Outputs& out_ = declarations().out;
  const Sources& sources_;
  EvaluatorOptions options_;
  std::unique_ptr<Predictor> predictor_;
  /// Leaves no trace in the timeline or the records.
  std::unique_ptr<Predictor> searcher_;
  /// Beside events: it tells a search where to start, and how queues widen an interval.
  std::unique_ptr<Predictor> guide_;

  bool wants_intervals_;
  Intervals intervals_{declarations().spec};
  Demand demand_;

  std::optional<ClusterPlan> cluster_;
  Scenario scenario_;
  Report report_;
  /// Of a fleet in operation; and where it scales, on a fast, the usual and a slow stack.
  FleetUsage usage_;
  std::array<FleetUsage, 3> expected_usage_;
  Outcome served_;
  double used_gpus_ = 0;
  bool keeps_up_ = true;
  bool is_served_ = false;
  bool is_fitting_records_ = false;
};

}  // namespace

std::unique_ptr<Evaluator> make_evaluator(const Sources& sources, const EvaluatorOptions& options) {
  return std::make_unique<ServingEvaluator>(sources, with_bounded(declarations().spec, options));
}

}  // namespace isopleth::serving
