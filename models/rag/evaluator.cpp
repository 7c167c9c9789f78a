#include "models/rag/evaluator.hpp"

#include <cmath>

#include "models/rag/plan/explain.hpp"
#include "models/rag/plan/planner.hpp"
#include "models/rag/reasons.hpp"
#include "models/serving/cost/packing.hpp"

namespace isopleth::rag {
namespace {

constexpr Bytes bytes_per_parameter = 2;

bool can_be_built(const VectorIndex& index) {
  if (index.kind == IndexKind::ivf_pq && std::fmod(index.dimensions, index.code_bytes) != 0)
    return false;
  return !index.has_lists() || (index.probes <= index.lists && index.lists <= index.vectors);
}

/// A core that reads faster than its share of the memory's bandwidth waits for it.
SearchCost among_other_cores(SearchCost cost, BytesPerSecond bandwidth) {
  const double slowdown = std::max(1.0, cost.bytes / bandwidth / cost.total());
  cost.serial *= slowdown;
  cost.parallel *= slowdown;
  return cost;
}

class RagEvaluator final : public Evaluator {
 public:
  RagEvaluator(const Sources& sources, EvaluatorOptions options)
      : sources_(sources),
        options_(std::move(options)),
        client_(sources.program, {"quality", "recall"}, true) {}

  void take_as_measured(const std::vector<double>& metrics) override {
    measured_ =
        metrics.empty()
            ? std::nullopt
            : std::optional(Quality{metrics[out_.quality.index], metrics[out_.recall.index]});
  }

  void evaluate(const Point& point, int first_changed_stage, Outcome& outcome) override {
    if (first_changed_stage < price_stage)
      deploy(point, constants_from(sources_.profiles.at(point).constants({}).values));
    answer(point, outcome);
  }

  void evaluate_with(const std::vector<double>& constants, const Point& point,
                     Outcome& outcome) override {
    deploy(point, constants_from(constants));
    answer(point, outcome);
  }

 private:
  /// All but the price and the quality.
  void deploy(const Point& point, const Constants& constants) {
    deployed_ = {.metrics = std::vector(declarations().spec.metrics.size(), no_value)};
    const VectorIndex index = in_.index.read(point, in_.flow);
    const Recipe recipe = in_.flow.read(point);
    const Hardware hardware = in_.hardware.read(point);
    const SearchCost cost =
        search_cost(index, std::max(recipe.top_k, recipe.candidates), constants);
    deployed_[out_.search_ms] = cost.total() / millisecond;
    deployed_[out_.index_gb] = index.bytes() / gigabyte;
    if (!can_be_built(index)) return deployed_.rule_out(Infeasible::index);
    if (recipe.candidates > 0 && recipe.candidates < recipe.top_k)
      return deployed_.rule_out(Infeasible::top_k);
    if (deployed_[out_.index_gb] > hardware.cpu_memory_gb)
      return deployed_.rule_out(Infeasible::cpu_memory,
                                {deployed_[out_.index_gb], hardware.cpu_memory_gb});
    if (options_.wanted == std::vector{out_.search_ms.index}) return;

    const Flow* log = sources_.logs.find(point);
    const Flow made = log != nullptr ? Flow{} : flow_of(recipe);
    Pipeline pipeline{.flow = log != nullptr ? *log : made,
                      .search = among_other_cores(cost, hardware.cpu_bandwidth),
                      .load = in_.load.read(point)};
    const serving::SetupSources& setup = sources_.serving.sources().setup;
    const PointValues for_serving = sources_.serving.point_for(point, 1);
    const Shortfall context{pipeline.flow.longest_context(),
                            real(setup.context_limit(for_serving.point()))};
    if (context.value > context.limit) return deployed_.rule_out(Infeasible::context, context);
    const Gpu& gpu = setup.gpu(for_serving.point());
    Bytes small_weights = 0;
    for (const Stage stage : small_model_stages) {
      if (pipeline.demand.at(stage).calls == 0) continue;
      const double parameters = in_.models.size(point, stage);
      small_weights += bytes_per_parameter * parameters;
      pipeline.small_models.at(stage) = {
          constants.small_model_launch_ms * millisecond + bytes_per_parameter * parameters /
                                                              gpu.streaming_rate() /
                                                              constants.small_model_efficiency,
          2 * parameters / gpu.product_rate(gpu.sixteen_bits()) / constants.small_model_efficiency};
    }
    const std::optional<Plan> plan =
        choose_plan(point, sources_.serving, pipeline, small_weights, options_);
    if (!plan) return deployed_.rule_out(Infeasible::gpus);
    report(*plan);
    report_targets(plan->performance, pipeline.load);
    if (const double limit = in_.deployment.read(point).latency_slo_ms;
        deployed_[out_.latency] > limit)
      deployed_.rule_out(Infeasible::latency, {deployed_[out_.latency], limit});
  }

  void report(const Plan& plan) {
    deployed_.bottleneck = limiting_stage(plan);
    deployed_[out_.queries_per_s] = plan.performance.rate;
    deployed_[out_.latency] = plan.performance.latency() / millisecond;
    for (std::size_t stage = 0; stage < stage_names.size(); ++stage)
      deployed_[out_.stage_times.at(stage)] = plan.performance.times.at(stage) / millisecond;
    deployed_[out_.tp] = real(plan.deployment.tp);
    deployed_[out_.small_model_gpus] = real(plan.deployment.small_gpus);
    deployed_[out_.small_model_batch] = real(plan.deployment.batch);
    deployed_[out_.search_threads] = real(plan.deployment.threads);
    deployed_[out_.concurrency] = real(plan.concurrency);
  }

  void report_targets(const Performance& found, const Load& load) {
    for (const auto& [keys, latency] : {std::pair(out_.ttft, found.ttft), {out_.e2e, found.e2e}}) {
      deployed_[keys.mean] = latency.mean / millisecond;
      deployed_[keys.p50] = latency.p50 / millisecond;
      deployed_[keys.p90] = latency.p90 / millisecond;
      deployed_[keys.p99] = latency.p99 / millisecond;
    }
    deployed_[out_.e2e.mean] = deployed_[out_.latency];
    deployed_[out_.saturation] = found.saturation;
    deployed_[out_.attainment] = found.attainment;
    deployed_[out_.sustainable] = found.keeps_up ? 1 : 0;
    deployed_[out_.meets_targets] = found.meets(load) ? 1 : 0;
  }

  void answer(const Point& point, Outcome& outcome) {
    outcome = deployed_;
    if (!outcome.feasible) return;
    const PointValues for_serving = sources_.serving.point_for(point, 1);
    const Dollars gpu_price = sources_.serving.sources().setup.gpu_price(for_serving.point());
    const Hardware hardware = in_.hardware.read(point);
    const Count gpus = serving::billed_gpus(
        {{1, hardware.gpus}}, sources_.serving.sources().setup.machine(for_serving.point()));
    outcome[out_.cost_per_hour] = real(gpus) * gpu_price +
                                  real(hardware.cpus) * hardware.cpu_price +
                                  outcome[out_.index_gb] * hardware.cpu_memory_price;
    outcome[out_.cost_per_thousand] =
        1e3 * outcome[out_.cost_per_hour] / hour / outcome[out_.queries_per_s];

    const std::optional<Quality> quality = measured_ ? measured_ : measure(point);
    if (!quality) return outcome.rule_out(Infeasible::unmeasured);
    outcome[out_.quality] = quality->answers;
    outcome[out_.recall] = quality->recall;
  }

  /// A table costs nothing to read. The evaluator is asked for what it lacks, and only if need be.
  std::optional<Quality> measure(const Point& point) {
    const bool may_ask = !sources_.program.command.empty();
    const QualityTable* table = sources_.tables.find(point);
    if (table == nullptr && !may_ask) return Quality{};
    std::vector<double> values(sources_.parameters.size(), no_value);
    for (const std::size_t parameter : in_.algorithm)
      values[parameter] = point[Key<double>{parameter}];
    const Explanation explanation = explain_flow(sources_, point);
    for (const auto& [parameter, value] : explanation.followed) values[parameter] = value;
    for (const auto& [parameter, because] : explanation.moot) values[parameter] = no_value;

    if (table != nullptr) {
      Explanation released;
      sources_.serving.explain_formats(released, point, true);
      const std::optional<Quality> found =
          table->find(values, released.followed, sources_.parameters);
      if (found || !may_ask) return found;
    }
    if (!options_.wants(out_.quality) && !options_.wants(out_.recall)) return Quality{};
    external::Question question;
    for (const std::size_t parameter : in_.algorithm)
      question.add(sources_.parameters[parameter], values[parameter]);
    const external::ProgramClient::Answer& reply = client_.ask(question);
    return reply.is_feasible ? std::optional(Quality{reply.values[0], reply.values[1]})
                             : std::nullopt;
  }

  const Inputs& in_ = declarations().in;
  const Outputs& out_ = declarations().out;
  const Sources& sources_;
  EvaluatorOptions options_;
  external::ProgramClient client_;
  std::optional<Quality> measured_;
  Outcome deployed_;
};

}  // namespace

std::unique_ptr<Evaluator> make_evaluator(const Sources& sources, const EvaluatorOptions& options) {
  return std::make_unique<RagEvaluator>(sources, options);
}

}  // namespace isopleth::rag
