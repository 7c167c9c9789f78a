// The gaps between a request's tokens. Most are one decode step, and the rest carry other requests'
// prompts or wait for them.
#pragma once

#include "models/serving/analytic/estimate.hpp"
#include "models/serving/analytic/service.hpp"

namespace isopleth::serving {

/// What holds up the decoding of the mean request.
struct Stalls {
  /// Other requests' prompts, how many more share a pass with each, and how many more passes follow
  /// one without a break.
  double prompts = 0, fellows = 0, run = 0;
  /// The chance that it decodes during a burst of prompts, and the burst's length.
  double burst_chance = 0;
  Seconds burst = 0;
  /// How often it is preempted, and how long it waits in all.
  double preemptions = 0;
  Seconds preempted = 0;
  /// The deviation of its step, as the batch wanders.
  Seconds wander = 0;
};

class Gaps {
 public:
  Gaps(const ServiceModel& model, const Step& step, const Stalls& stalls);

  /// Of all gaps, and of the requests' longest.
  [[nodiscard]] Seconds percentile(double share) const;
  [[nodiscard]] Seconds percentile_of_longest(double share) const;
  /// The share of the requests with no gap beyond `limit`.
  [[nodiscard]] double share_within(Seconds limit) const;

 private:
  /// Gaps of one cause. A request meets them with this chance, and then has this many on average.
  struct Cause {
    Mixture lengths{};
    Seconds longest = unbounded;
    double chance = 1, count = 0;

    [[nodiscard]] double share_beyond(Seconds limit) const {
      return limit >= longest || count == 0 ? 0 : 1 - lengths.share_within(limit);
    }
  };

  void add_prompts(const ServiceModel& model, const Step& step, const Stalls& stalls);

  double steps_;
  Cause quiet_, prompts_, burst_, preempted_;
};

}  // namespace isopleth::serving
