#include "models/training/plan/fleet.hpp"

#include <algorithm>
#include <utility>

#include "models/training/analytic/batch_split.hpp"
#include "models/training/results/memory_metrics.hpp"

namespace isopleth::training {
namespace {

void lay_out(IslandPlan& plan, const Layout& layout) {
  plan.layout = layout;
  cost_kernels(plan.setup, layout, plan.kernels);
  plan.model_flops_per_token = model_flops_per_token(plan.setup, layout);
  plan.updated_parameters = updated_parameters(plan.setup, layout.memory);
  plan.dp = layout.dp();
  plan.rented_gpus = gpus_to_rent(layout.fabric);
}

void apply_strategy(IslandPlan& plan, const Strategy& strategy, StageMaps& maps,
                    const Point& point) {
  plan.strategy = strategy;
  const StageMap& map = maps.map_for(plan.layout, strategy);
  plan.stage_map = &map;
  plan.island_parameters = plan.layout.wan_pp > 1 ? heaviest_island(plan.setup, plan.layout, map)
                                                  : plan.updated_parameters;
  plan.shards = Shards(plan.setup, plan.layout, strategy);
  find_stage_memory(plan.setup, plan.layout, plan.kernels, plan.shards, map, plan.stage_memory);
  plan.heaviest_weights = 0;
  for (const StageMemory& stage : plan.stage_memory)
    plan.heaviest_weights = std::max(plan.heaviest_weights, stage.fixed.state.weights);
  plan.overhead = memory_overhead(plan.setup, plan.layout, strategy);
  plan.capacity = declarations().in.hardware.capacity(point, *plan.setup.gpu);
}

LayoutSearch site_search(const Point& point, const Setup& setup, const Site& site) {
  const Inputs& in = declarations().in;
  Layout start = in.read_layout(point, setup);
  start.fabric = in.hardware.fabric(point, setup, site);
  start.precision = in.layout.precision(point, site.precision);
  return {.start = start,
          .fixed = in.layout.read_fixed(point),
          .has_micro_batch = in.work.read(point).has_micro_batch,
          .capacity = in.hardware.capacity(point, *setup.gpu)};
}

SearchInputs inputs_of_search(const Point& point) {
  const std::vector<Parameter>& parameters = declarations().spec.parameters;
  SearchInputs inputs;
  for (Key<double> key{0}; key.index < parameters.size(); ++key.index) {
    if (parameters[key.index].stage <= island_stage)
      inputs.emplace_back(point.find(key), point.given(key));
  }
  return inputs;
}

[[gnu::always_inline]] inline void give_batch(IslandPlan& plan, double sequences,
                                              double micro_batches) {
  plan.sequences = sequences;
  plan.micro_batches = micro_batches;
  plan.memory = peak_memory(plan.stage_memory, micro_batches);
}

}  // namespace

bool Fleet::update_layout(const Point& point, int first_changed_stage) {
  put_off_stage_ = std::min(put_off_stage_, std::max<int>(first_changed_stage, island_stage));
  if (first_changed_stage <= std::min<int>(stage_reached_, network_stage)) {
    reason_ = plan_setup(point, first_changed_stage);
    if (!reason_) reason_ = plan_layout(point, first_changed_stage);
  }
  return stage_reached_ >= island_stage;
}

std::optional<Infeasible> Fleet::replan(const Point& point, int from) {
  if (const auto reason = plan_setup(point, from)) return reason;
  if (sites_ != nullptr) return plan_sites(point, from);
  if (from <= network_stage) {
    if (const auto reason = plan_layout(point, from)) return reason;
  }
  return plan_equal_islands(point, from);
}

inline std::optional<Infeasible> Fleet::plan_setup(const Point& point, int from) {
  changed_stage_ = std::min(changed_stage_, from);
  shortfall_ = {};
  blocked_site_ = nullptr;
  if (from <= setup_stage) {
    stage_reached_ = setup_stage;
    std::optional<Setup> setup = sources_.setup(point);
    if (!setup) return Infeasible::shape;
    stage_maps_.use(setup->layer_list);
    limits_ = setup->framework ? &limits_of(*setup->framework) : nullptr;
    plans_.assign(1, {.setup = std::move(*setup)});
    sites_ = sources_.sites(point);
  }
  return std::nullopt;
}

/// No kernel feels the network cards, so a change to those alone keeps the kernels' costs.
std::optional<Infeasible> Fleet::plan_layout(const Point& point, int from) {
  IslandPlan& plan = plans_.front();
  if (from <= layer_stage) {
    stage_reached_ = layer_stage;
    const Layout layout = in_.read_layout(point, plan.setup);
    if (const auto reason = why_infeasible(layout, plan.setup)) return reason;
    if (limits_ != nullptr && is_refused(limits_->of_layout(layout, plan.setup)))
      return passed_.reason;
    lay_out(plan, layout);
  } else {
    plan.layout.fabric.between_nodes = in_.hardware.fabric(point, plan.setup).between_nodes;
  }
  stage_reached_ = island_stage;
  return std::nullopt;
}

std::optional<Infeasible> Fleet::plan_equal_islands(const Point& point, int from) {
  IslandPlan& plan = plans_.front();
  if (from <= island_stage) {
    stage_reached_ = island_stage;
    const Strategy strategy = in_.layout.read_strategy(point, plan.layout);
    if (const auto reason = why_infeasible(strategy, plan.layout, plan.setup)) return reason;
    if (limits_ != nullptr && is_refused(limits_->of_strategy(strategy, plan.layout, plan.setup)))
      return passed_.reason;
    apply_strategy(plan, strategy, stage_maps_, point);
  }
  stage_reached_ = step_stage;
  plan.islands = in_.wide_area.read(point).islands;
  const Count wan_pp = plan.layout.wan_pp;
  replicas_ = wan_pp > 1 ? plan.islands / wan_pp : plan.islands;
  if (replicas_ * wan_pp != plan.islands) return Infeasible::islands;

  const double at_once = real(plan.dp * plan.layout.micro_batch);
  const double micro_batches =
      real(in_.work.read(point).global_batch) / (real(replicas_) * at_once);
  if (micro_batches != real(static_cast<Count>(micro_batches))) return Infeasible::batch;
  if (micro_batches < fewest_micro_batches(plan.strategy, plan.layout))
    return plan.strategy.is_two_way() ? Infeasible::dualpipe : Infeasible::interleaving;
  if (plan.strategy.is_two_way() && static_cast<Count>(micro_batches) % 2 != 0)
    return Infeasible::dualpipe;
  if (limits_ != nullptr &&
      is_refused(plan.islands > 1 ? limits_->islands
                                  : limits_->of_batch(static_cast<Count>(micro_batches),
                                                      plan.strategy, plan.layout)))
    return passed_.reason;
  give_batch(plan, micro_batches * at_once, micro_batches);
  if (plan.device_memory() <= plan.capacity) return std::nullopt;
  shortfall_ = {plan.device_memory() / gigabyte, plan.capacity / gigabyte};
  return Infeasible::memory;
}

std::optional<Infeasible> Fleet::plan_sites(const Point& point, int from) {
  // Another share of the batch may mean another layout, so everything about the plans is new.
  changed_stage_ = setup_stage;
  stage_reached_ = step_stage;
  if (limits_ != nullptr && is_refused(limits_->islands)) return passed_.reason;
  if (from <= island_stage) {
    // Every tile begins at the first stage, and a search takes far longer than this comparison.
    std::vector inputs = inputs_of_search(point);
    if (inputs != std::exchange(searched_with_, inputs))
      layouts_.assign(sites_->sites.size(), nullptr);
  }

  std::vector<IslandPlan> plans;
  std::vector<const SiteLayouts*> choices;
  for (const std::size_t index : sources_.sites_in_use(point)) {
    const Site& site = sites_->sites[index];
    plans.push_back(
        {.setup = sources_.on_gpu(setup(), site.gpu, point), .site = &site, .site_index = index});
    if (!layouts_[index])
      layouts_[index] = std::make_shared<SiteLayouts>(find_layouts(
          plans.back().setup, site_search(point, plans.back().setup, site), stage_maps_));
    choices.push_back(layouts_[index].get());
    if (choices.back()->fitting.empty()) {
      shortfall_ = choices.back()->shortfall;
      blocked_site_ = &site;
      return choices.back()->nearest_reason;
    }
  }

  // A site that chooses its own micro_batch takes any number of sequences.
  const Work work = in_.work.read(point);
  const Count unit = work.micro_batch;
  const Count units = work.global_batch / unit;
  if (work.global_batch % unit != 0 || units < std::ssize(plans)) return Infeasible::batch;
  const std::vector<SiteShare> shares = split_batch(choices, units);
  if (shares.empty()) return Infeasible::memory;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const auto& [choice, share] = shares[i];
    lay_out(plans[i], choice->layout);
    apply_strategy(plans[i], choice->strategy, stage_maps_, point);
    give_batch(plans[i], real(share * unit), choice->rounds_for(real(share)));
  }
  plans_ = std::move(plans);
  replicas_ = std::ssize(plans_);
  return std::nullopt;
}

bool Fleet::is_refused(const Refusal& refusal) {
  if (refusal) passed_ = *refusal;
  return refusal.has_value();
}

std::string Fleet::refusal() const {
  if (passed_.what == nullptr || reason_ != passed_.reason) return "";
  const Framework framework = setup().framework.value_or(Framework::megatron);
  return fmt::format("{} {} {}.", framework_titles.of(framework), framework_releases.of(framework),
                     passed_.what);
}

bool Fleet::update_with(const Constants& constants, const Point& point, Outcome& outcome) {
  if (plans_.empty()) reason_ = replan(point, setup_stage);
  if (plans_.empty()) return update(point, run_stage, outcome);
  plans_.front().setup.constants = constants;
  return update(point, layer_stage, outcome) || reason_ == Infeasible::memory;
}

void Fleet::rule_out(Outcome& outcome) const {
  outcome.rule_out(*reason_, shortfall_);
  // Whoever is told that a plan does not fit wants to see what fills the GPU.
  if (reason_ == Infeasible::memory && sites_ == nullptr)
    report_memory(declarations().out, plans_, outcome);
}

}  // namespace isopleth::training
