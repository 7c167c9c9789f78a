// The question that both fidelities of `serving` are asked.
#pragma once

#include <algorithm>
#include <optional>

#include "models/serving/plan/fleet.hpp"
#include "models/serving/workload/load.hpp"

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

  [[nodiscard]] const Fleet& prefilling() const { return handover ? handover->prefill : fleet; }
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
