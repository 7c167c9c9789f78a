// The layouts that fit a site, each timed with the closed form, whichever fidelity then times the
// one chosen.
#pragma once

#include <cmath>
#include <memory>
#include <memory_resource>
#include <vector>

#include "models/core/outcome.hpp"
#include "models/training/analytic/island.hpp"
#include "models/training/cost/memory.hpp"
#include "models/training/parameters/layout.hpp"

namespace isopleth::training {

struct SiteLayout {
  Layout layout;
  Strategy strategy;
  IslandTimes island;
  std::pmr::vector<StageMemory> memory;
  MemoryOverhead overhead;
  /// What all its pipelines take in at once, in the units in which the batch is split.
  double at_once;

  /// The micro-batches through each pipeline, for this share of the batch. Where the share does not
  /// divide, or is too small for the schedule, some pipelines idle in the last rounds.
  [[nodiscard]] double rounds_for(double share) const {
    const double rounds =
        strategy.is_two_way() ? 2 * std::ceil(share / at_once / 2) : std::ceil(share / at_once);
    return std::max(rounds, fewest_micro_batches(strategy, layout));
  }
  [[nodiscard]] Bytes device_memory(double rounds) const {
    return overhead.on_device(peak_memory(memory, rounds).total());
  }
};

struct SiteLayouts {
  Bytes capacity = 0;
  FlopsPerSecond peak = 0;
  /// Holds the stages of many thousands of layouts, which come and go together.
  std::unique_ptr<std::pmr::monotonic_buffer_resource> arena =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  /// Those that fit with the fewest micro-batches.
  std::vector<SiteLayout> fitting{};
  /// Why there is none, if so.
  Infeasible nearest_reason = Infeasible::shape;
  Shortfall shortfall{};
};

struct LayoutSearch {
  /// With the site's fabric. The batch is split in units of its `micro_batch`.
  Layout start;
  FixedLayout fixed;
  bool has_micro_batch = false;
  Bytes capacity = 0;
};

/// Tries all of layout_space.hpp that is not fixed.
SiteLayouts find_layouts(const Setup& setup, const LayoutSearch& search, StageMaps& maps);

}  // namespace isopleth::training
