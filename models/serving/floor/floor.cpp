#include "models/serving/floor/floor.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/core/text.hpp"
#include "models/serving/cost/packing.hpp"
#include "models/serving/floor/declarations.hpp"
#include "models/serving/floor/replica.hpp"

namespace isopleth {
namespace serving {
namespace {

const FloorDeclarations& declared() {
  static const FloorDeclarations all;
  return all;
}

class FloorEvaluator final : public Evaluator {
 public:
  FloorEvaluator(const SetupSources& setup, const EvaluatorOptions& options)
      : setup_(setup), wants_eager_(options.wants(out_.expected_eager)) {}

  void evaluate(const Point& point, int first_changed_stage, Outcome& outcome) override {
    if (first_changed_stage == setup_stage) prepare(point);
    const Deployment& deployment = replica_->main.deployment;
    if (deployment.infeasible) return outcome.rule_out(*deployment.infeasible);
    const Count needed = point[out_.context_len];
    if (const Count limit = setup_.context_limit(point); needed > limit)
      return outcome.rule_out(Infeasible::context, {real(needed), real(limit)});
    if (deployment.layout.pp > 1 && needed != budgeted_context_) divide_memory(point);
    if (weights_overflow(memory_, outcome)) return;

    const double concurrency = real(point[out_.concurrency]);
    const DecodeStep step = step_at(point);
    const Resources needs = step.resources(concurrency);
    report(needs, outcome);
    report_expected(step, concurrency, outcome);
    outcome[out_.kv_bytes] = step.on_a_rank(concurrency) * memory_.sequence(step.context);
    outcome[out_.tokens_per_step] = replica_->speculation.mean_tokens();
    outcome[out_.throughput] = concurrency * outcome[out_.tokens_per_step] / needs.optimistic();
    outcome[out_.cost] =
        1e6 * real(billed_gpus_) * setup_.gpu_price(point) / hour / outcome[out_.throughput];
    outcome[out_.max_concurrency] = capacity(step);
    if (concurrency > capacity(step))
      outcome.rule_out(Infeasible::kv_capacity, {concurrency, capacity(step)});
  }

  [[nodiscard]] Findings findings(const Point& point, const Outcome& outcome) const override {
    if (std::isnan(outcome.metrics[out_.max_concurrency.index])) return {};
    const DecodeStep step = step_at(point);
    const double full = std::floor(capacity(step)) + 1;
    std::vector<std::pair<double, std::string_view>> walls = {{full, "kv_capacity"}};
    const auto first = step.first_binds();
    for (std::size_t wall = 0; wall < first.size(); ++wall) {
      if (!std::isnan(first.at(wall))) walls.emplace_back(first.at(wall), wall_names.at(wall));
    }
    std::ranges::stable_sort(walls, {}, [](const auto& wall) { return wall.first; });

    Findings found;
    std::vector<std::string> order;
    for (const auto& [from, name] : walls) {
      order.emplace_back(name);
      const bool is_reached = from < full || name == "kv_capacity";
      found.parts.push_back({{"wall", order.back()},
                             {"binds_from_requests", from},
                             {"reached", is_reached ? "yes" : "only with more memory"}});
    }
    found.facts.push_back({"wall_order", join(order, ", ")});
    return found;
  }

 private:
  void prepare(const Point& point) {
    const Deployment& deployment = replica_.emplace(setup_, point).main.deployment;
    if (deployment.infeasible) return;
    billed_gpus_ = billed_gpus({replicas_of(deployment.fabric, 1)}, deployment.fabric.machine);
    divide_memory(point);
    cost_.emplace(replica_->cost(replica_->graph_tokens));
    eager_cost_.emplace(replica_->cost(0));
  }

  void divide_memory(const Point& point) {
    memory_ = replica_->memory(setup_, point, point[out_.context_len]);
    budgeted_context_ = point[out_.context_len];
  }

  [[nodiscard]] DecodeStep step_at(const Point& point) const {
    return {replica_->main, replica_->draft, replica_->speculation.drafts(),
            real(point[out_.context_len])};
  }

  [[nodiscard]] double capacity(const DecodeStep& step) const {
    const double on_a_rank = memory_.cache / memory_.sequence(step.context);
    return on_a_rank < 1 ? 0 : on_a_rank * real(step.main.deployment.layout.attention_dp);
  }

  void report(const Resources& needs, Outcome& outcome) const {
    const Deployment& deployment = replica_->main.deployment;
    outcome.bottleneck = needs.binding();
    outcome[out_.floor_max] = needs.optimistic() / millisecond;
    outcome[out_.floor_sum] = needs.pessimistic() / millisecond;
    outcome[out_.ridge] =
        deployment.gpu->peak(deployment.arithmetic) / deployment.gpu->memory_bandwidth;
    outcome[out_.hbm_bytes] = needs.weight_bytes + needs.cache_bytes;
    outcome[out_.weight_reads] = needs.weight_bytes;
    outcome[out_.kv_reads] = needs.cache_bytes;
    outcome[out_.flops] = needs.flops;
    outcome[out_.network_bytes] = needs.network_bytes;
    outcome[out_.messages] = needs.messages;
    outcome[out_.kv_budget] = memory_.cache;
    outcome[out_.gpus] = real(deployment.layout.gpus());
    outcome[out_.nodes] = real(deployment.fabric.nodes());
    for (std::size_t wall = 0; wall < needs.times.size(); ++wall)
      outcome[out_.times.at(wall)] = needs.times.at(wall) / millisecond;
  }

  void report_expected(const DecodeStep& step, double concurrency, Outcome& outcome) const {
    const double decodes = step.on_a_rank(concurrency);
    const Batch batch{.decodes = decodes,
                      .all_tokens = step.in_step(concurrency),
                      .cache_reads = decodes * cost_->cache_reads(step.context)};
    const StepParts parts = cost_->parts(batch);
    outcome[out_.expected] = parts.total() / millisecond;
    outcome[out_.expected_overhead] = parts.overhead / millisecond;
    outcome[out_.expected_network] = parts.network / millisecond;
    outcome[out_.expected_draft] = parts.draft / millisecond;
    if (wants_eager_) outcome[out_.expected_eager] = eager_cost_->time(batch) / millisecond;
  }

  const FloorDeclarations& out_ = declared();
  const SetupSources& setup_;
  bool wants_eager_;
  std::optional<FloorReplica> replica_;
  Count billed_gpus_ = 0;
  MemoryBudget memory_;
  Count budgeted_context_ = 0;
  std::optional<IterationCost> cost_, eager_cost_;
};

class FloorModel final : public Model {
 public:
  [[nodiscard]] const ModelSpec& spec() const override { return declared().spec; }

  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files) override {
    setup_.load(parameter, name_or_path, folder, files);
  }

  void check(const Point& point) const override { setup_.check(point); }

  [[nodiscard]] std::unique_ptr<Evaluator> evaluator(
      const EvaluatorOptions& options) const override {
    return std::make_unique<FloorEvaluator>(setup_, options);
  }

  [[nodiscard]] Explanation explain(const Point& point) const override {
    const FloorReplica replica(setup_, point);
    const Deployment& deployment = replica.main.deployment;
    Explanation result = setup_.explain(
        point, {deployment}, replica.memory(setup_, point, point[declared().context_len]),
        setup_.context_limit(point));
    declared().in.graphs.explain(result, point, replica.graph_tokens);
    result.note_if(deployment.layout.pp > 1,
                   "Bytes, FLOPs and messages are those of one micro-batch through all stages.");
    return result;
  }

 private:
  SetupSources setup_{declared().in};
};

}  // namespace
}  // namespace serving

CatalogEntry floor_model() {
  return {.name = "floor",
          .make = [](const ModelTable&) { return std::make_unique<serving::FloorModel>(); }};
}

}  // namespace isopleth
