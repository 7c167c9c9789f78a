#include "models/training/analytic/site_layouts.hpp"

#include <algorithm>
#include <optional>

#include "models/training/cost/layout_space.hpp"

namespace isopleth::training {
namespace {

class LayoutFinder {
 public:
  LayoutFinder(const Setup& setup, const LayoutSearch& search, StageMaps& maps)
      : setup_(setup), search_(search), maps_(maps), found_{.capacity = search.capacity} {}

  SiteLayouts find() && {
    Layout layout = search_.start;
    const Count gpus = layout.fabric.gpus;
    found_.peak = real(gpus) * setup_.gpu->peak(layout.precision);
    for (const Count tp : choices(fixed_.tp, layout_space::tp(gpus))) {
      for (const Count pp : choices(fixed_.pp, layout_space::pp(gpus, setup_.layers()))) {
        for (const Count cp : choices(fixed_.cp, layout_space::cp(layout.seq_len))) {
          layout.tp = tp;
          layout.pp = pp;
          layout.cp = cp;
          try_division(layout);
        }
      }
    }
    return std::move(found_);
  }

 private:
  template <class T>
  [[nodiscard]] static std::vector<T> choices(const std::optional<T>& fixed, std::vector<T> all) {
    return fixed ? std::vector<T>{*fixed} : std::move(all);
  }

  bool is_blocked(std::optional<Infeasible> reason) {
    if (reason) found_.nearest_reason = std::max(found_.nearest_reason, *reason);
    return reason.has_value();
  }

  void try_division(Layout layout) {
    const std::vector<Recompute> recomputes = layout_space::recompute(layout.flash_attention);
    const Count experts = setup_.experts();
    for (const Count ep :
         experts > 0 ? choices(fixed_.ep, layout_space::ep(experts)) : std::vector<Count>{1}) {
      layout.ep = ep;
      layout.place();
      if (is_blocked(why_infeasible(layout, setup_))) continue;
      for (const bool divided :
           layout.tp > 1 ? choices(fixed_.sequence_parallel, {true, false}) : std::vector{false}) {
        for (const Recompute recompute : choices(fixed_.recompute, recomputes)) {
          layout.sequence_parallel = divided;
          layout.recompute = recompute;
          try_micro_batches(layout);
        }
      }
    }
  }

  /// A larger micro-batch never needs less memory, so the first that does not fit is the last.
  void try_micro_batches(Layout layout) {
    const std::vector<Strategy> strategies = strategies_for(layout);
    const Count largest =
        search_.has_micro_batch ? layout.micro_batch : layout_space::largest_micro_batch;
    while (layout.micro_batch <= largest && try_layout(layout, strategies)) layout.micro_batch *= 2;
  }

  std::vector<Strategy> strategies_for(const Layout& layout) {
    const bool interleaves =
        fixed_.schedule.value_or(Schedule::interleaved) == Schedule::interleaved;
    std::vector<Strategy> all;
    for (const Sharding sharding : choices(fixed_.sharding, layout_space::sharding())) {
      for (const Count vpp :
           choices(fixed_.vpp, layout_space::vpp(setup_.layers(), interleaves ? layout.pp : 1))) {
        Strategy strategy =
            strategy_for(layout, {fixed_.schedule, vpp, sharding, fixed_.shard_group});
        if (!fixed_.sharding && sharding_in_effect(strategy, layout) != sharding) continue;
        if (is_blocked(why_infeasible(strategy, layout, setup_))) continue;
        for (const Count group : shard_groups(strategy, layout)) {
          strategy.shard_group = group;
          all.push_back(strategy);
          if (vpp > 1 || layout.pp == 1 || fixed_.schedule) continue;
          all.push_back(strategy);
          all.back().schedule = Schedule::zero_bubble;
        }
      }
    }
    return all;
  }

  /// Under HSDP, a node's ranks and each doubling of them. A group of all the replicas is ZeRO-3.
  [[nodiscard]] std::vector<Count> shard_groups(const Strategy& usual, const Layout& layout) const {
    std::vector<Count> groups = {usual.shard_group};
    if (usual.sharding != Sharding::hsdp || fixed_.shard_group) return groups;
    const Count replicas = layout.replicas().ranks;
    for (Count group = 2 * groups.back(); group < replicas && replicas % group == 0; group *= 2)
      groups.push_back(group);
    return groups;
  }

  /// False if none of the strategies fits.
  bool try_layout(const Layout& layout, const std::vector<Strategy>& strategies) {
    cost_kernels(setup_, layout, kernels_);
    time_layers(setup_, layout, kernels_, layer_times_);
    const std::size_t found_before = found_.fitting.size();
    for (const Strategy& strategy : strategies) {
      const StageMap& map = maps_.map_for(layout, strategy);
      const Shards shards(setup_, layout, strategy);
      const MemoryOverhead overhead = memory_overhead(setup_, layout, strategy);
      find_stage_memory(setup_, layout, kernels_, shards, map, memory_);
      const Bytes least =
          overhead.on_device(peak_memory(memory_, fewest_micro_batches(strategy, layout)).total());
      if (least > found_.capacity) {
        found_.nearest_reason = Infeasible::memory;
        found_.shortfall.keep_nearer({least / gigabyte, found_.capacity / gigabyte});
        continue;
      }
      found_.fitting.push_back(
          {.layout = layout,
           .strategy = strategy,
           .island = time_island(setup_, layout, strategy, kernels_, shards, map, layer_times_),
           .memory = {memory_.begin(), memory_.end(), found_.arena.get()},
           .overhead = overhead,
           .at_once = real(layout.dp() * layout.micro_batch / search_.start.micro_batch)});
    }
    return found_.fitting.size() > found_before;
  }

  const Setup& setup_;
  const LayoutSearch& search_;
  const FixedLayout& fixed_ = search_.fixed;
  StageMaps& maps_;
  Kernels kernels_;
  LayerTimes layer_times_;
  std::vector<StageMemory> memory_;
  SiteLayouts found_;
};

}  // namespace

SiteLayouts find_layouts(const Setup& setup, const LayoutSearch& search, StageMaps& maps) {
  return LayoutFinder(setup, search, maps).find();
}

}  // namespace isopleth::training
