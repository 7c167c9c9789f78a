// The question that both fidelities of `serving` are asked.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "models/serving/plan/fleet.hpp"
#include "models/serving/plan/operation.hpp"

namespace isopleth::serving {

struct Targets {
  Seconds ttft = unbounded;
  Seconds tpot = unbounded;
  /// For a request's longest gap between tokens.
  Seconds itl = unbounded;
  /// Of the requests, that must meet them all.
  double share = 1;
};

struct Scenario {
  Fleet fleet{};
  Load load{};
  Targets targets{};
  Seconds front_end = 0;
  /// With one, `fleet` only decodes.
  std::optional<Handover> handover{};
  std::optional<Switch> layout_switch{};
  /// With one, the load's rate is that of a curve's load of 1.
  std::optional<Operation> operation{};

  [[nodiscard]] const Fleet& prefilling() const { return handover ? handover->prefill : fleet; }
  [[nodiscard]] std::span<const PoolIndex> pools() const {
    static constexpr std::array both{main_pool, prefill_pool};
    return std::span(both).first(handover ? 2 : 1);
  }
  [[nodiscard]] const Fleet& pool(PoolIndex index) const {
    return index == main_pool ? fleet : prefilling();
  }
  [[nodiscard]] FleetSize size() const {
    return {fleet.whole_replicas(), handover ? handover->prefill.whole_replicas() : 0};
  }
  [[nodiscard]] Scenario resized(const FleetSize& size) const {
    Scenario other = *this;
    other.fleet.replicas = size[main_pool] * fleet.groups_each;
    if (other.handover)
      other.handover->prefill.replicas = size[prefill_pool] * prefilling().groups_each;
    return other;
  }
  /// With the replicas that it has, throughout.
  [[nodiscard]] Scenario unscaled() const {
    Scenario fixed = *this;
    if (!fixed.operation) return fixed;
    for (PoolOperation& each : fixed.operation->pools) each.autoscaler.reset();
    return fixed;
  }
  /// Whether it is a trace that lasts long enough to have a worst hour.
  [[nodiscard]] bool replays_hours() const {
    const Seconds span = real(load.pattern.requests) / load.rate;
    return load.pattern.is_replay() && load.clients == 0 && span > hour && span <= longest_curve;
  }
  [[nodiscard]] Scenario with_only(const Fleet& one) const {
    return {one, load, targets, front_end};
  }
  [[nodiscard]] Count longest_context() const {
    return std::min(fleet.longest_context(),
                    (layout_switch ? layout_switch->tail : prefilling()).longest_context());
  }
  /// Of all the links of a handover.
  [[nodiscard]] BytesPerSecond kv_bandwidth() const {
    return std::min(handover->out * real(handover->prefill.all_ranks()),
                    handover->in * real(fleet.all_ranks()));
  }
};

}  // namespace isopleth::serving
