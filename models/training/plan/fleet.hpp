// The islands of a plan: what each trains on, how it is laid out, its share of the batch, and
// whether that fits. Both fidelities time the same fleet.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "models/training/cost/memory.hpp"
#include "models/training/deploy/limits.hpp"
#include "models/training/plan/sources.hpp"

namespace isopleth::training {

struct SiteLayouts;

/// Each value that a search for a site's layouts may read, and whether it was given.
using SearchInputs = std::vector<std::pair<std::optional<double>, bool>>;

/// One site, or all of the equal islands.
struct IslandPlan {
  Setup setup;
  /// Null for equal islands.
  const Site* site = nullptr;
  std::size_t site_index = 0;
  Count islands = 1;

  Layout layout{};
  Kernels kernels{};
  Flops model_flops_per_token = 0;
  double updated_parameters = 0;
  Count dp = 1;
  /// In one island.
  Count rented_gpus = 1;

  Strategy strategy{};
  Shards shards{};
  /// The fleet's.
  const StageMap* stage_map = nullptr;
  /// Those updated in the heaviest of the islands that its pipeline runs through.
  double island_parameters = 0;
  std::vector<StageMemory> stage_memory{};
  /// On one GPU of the stage that has most.
  Bytes heaviest_weights = 0;
  MemoryOverhead overhead{};
  Bytes capacity = 0;

  /// For one replica of the LLM, in one step.
  double sequences = 0;
  double micro_batches = 0;
  Memory memory{};

  [[nodiscard]] Bytes device_memory() const { return overhead.on_device(memory.total()); }
  [[nodiscard]] double gpus() const { return real(islands) * real(layout.fabric.gpus); }
};

/// Keeps the result of each stage, and redoes only those whose inputs changed.
class Fleet {
 public:
  explicit Fleet(const Sources& sources) : sources_(sources) {}

  /// Brings the fleet up to date. False, with the reason in `outcome`, if the plan cannot run.
  bool update(const Point& point, int first_changed_stage, Outcome& outcome) {
    first_changed_stage = std::min(first_changed_stage, std::exchange(put_off_stage_, run_stage));
    // A reason stands until a parameter of its own stage, or of an earlier one, changes.
    if (first_changed_stage <= stage_reached_) reason_ = replan(point, first_changed_stage);
    if (reason_) rule_out(outcome);
    return !reason_;
  }

  /// For equal islands: brings only their layout up to date, and leaves the later stages to the
  /// next `update`. False if no plan with this layout can run.
  bool update_layout(const Point& point, int first_changed_stage);

  /// `update` with other constants. True also where only memory rules the plan out.
  bool update_with(const Constants& constants, const Point& point, Outcome& outcome);

  /// The earliest stage redone since the last call.
  int take_changed_stage() { return std::exchange(changed_stage_, static_cast<int>(run_stage)); }

  /// Whether the layers need timing again. The later stages stay for `take_changed_stage`.
  bool take_changed_layers() {
    return std::exchange(changed_stage_, std::max<int>(changed_stage_, island_stage)) <
           island_stage;
  }

  [[nodiscard]] std::span<const IslandPlan> plans() const { return plans_; }
  /// Null for equal islands.
  [[nodiscard]] const SiteFile* sites() const { return sites_; }
  [[nodiscard]] const Setup& setup() const { return plans_.front().setup; }
  [[nodiscard]] double gpus() const {
    double all = 0;
    for (const IslandPlan& plan : plans_) all += plan.gpus();
    return all;
  }
  [[nodiscard]] bool trains_adapters() const {
    return plans_.front().layout.memory.freezes_weights();
  }
  /// Copies of the LLM that exchange updates over the wide area.
  [[nodiscard]] Count replicas() const { return replicas_; }

  /// The site for which no layout was found, if that is why the plan cannot run.
  [[nodiscard]] const Site* blocked_site() const { return blocked_site_; }
  /// What the framework cannot express, in a sentence, if that is why. Otherwise empty.
  [[nodiscard]] std::string refusal() const;

 private:
  bool is_refused(const Refusal& refusal);
  std::optional<Infeasible> replan(const Point& point, int from);
  std::optional<Infeasible> plan_setup(const Point& point, int from);
  std::optional<Infeasible> plan_layout(const Point& point, int from);
  std::optional<Infeasible> plan_equal_islands(const Point& point, int from);
  std::optional<Infeasible> plan_sites(const Point& point, int from);
  void rule_out(Outcome& outcome) const;

  const Sources& sources_;
  const Inputs& in_ = declarations().in;

  int stage_reached_ = setup_stage;
  int changed_stage_ = setup_stage;
  int put_off_stage_ = run_stage;
  std::optional<Infeasible> reason_;
  Shortfall shortfall_;
  const Site* blocked_site_ = nullptr;
  /// Null without a framework.
  const FrameworkLimits* limits_ = nullptr;
  Limit passed_{};

  StageMaps stage_maps_;
  std::vector<IslandPlan> plans_;
  Count replicas_ = 1;
  const SiteFile* sites_ = nullptr;
  /// For each site of the file, found when it is first used.
  std::vector<std::shared_ptr<const SiteLayouts>> layouts_;
  SearchInputs searched_with_;
};

}  // namespace isopleth::training
