// The link from a rank's host, as a queue that a request passes before its prompt is computed if
// part of that is in the host's cache.
#pragma once

#include <functional>

#include "models/serving/analytic/loops.hpp"

namespace isopleth::serving {

class HostLink {
 public:
  /// Of the pool that prefills.
  HostLink(const Scenario& scenario, const Lengths& lengths, const Reuse& reuse);

  /// Requests a second over the whole fleet, with those that it rejects.
  [[nodiscard]] double saturation() const;

  /// What `solve` makes of the scenario, once its requests have come through the link.
  [[nodiscard]] LoopResult before(Scenario scenario,
                                  const std::function<LoopResult(const Scenario&)>& solve) const;

 private:
  /// Kingman's, for a link that is busy `odds` times as long as it is idle.
  [[nodiscard]] Seconds wait(double odds) const { return odds * load_ * (1 + unevenness_) / 2; }

  double links_, admitted_share_;
  /// The share of the requests that load anything, how long that takes on an idle link, and its
  /// squared relative deviation.
  double chance_ = 0;
  Seconds load_ = 0;
  double unevenness_ = 0;
};

}  // namespace isopleth::serving
