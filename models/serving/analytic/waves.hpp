// Requests that begin together move through a replica as a wave. Each answer of unequal length
// scatters them further, until the waves run together. A run ends with a batch that dwindles.
#pragma once

#include "models/serving/analytic/estimate.hpp"
#include "models/serving/analytic/service.hpp"

namespace isopleth::serving {

/// The steps over which this many answers each have spread requests that began together.
double scatter_after(const Lengths& lengths, double answers);

struct Waves {
  /// In each on one replica, how many replicas have them, and how many there are.
  double running = 1, replicas = 1, count = 1;
  /// The steps over which the first begins to decode.
  double lead = 0;
};

struct Ending {
  /// What the mean request saves in a batch that is no longer full.
  Seconds thinning = 0;
  /// From when the mean place is done until the last is.
  Seconds tail = 0;
};

/// `step` is that of the full batch.
Ending ending_of(const ServiceModel& model, const Waves& waves, Seconds step);

/// The others that are there during a request's `life`, where `requests` come at `rate`: by
/// Little's law, less what the start and the end of the run lack.
double others_present(double rate, Seconds life, double requests);

/// How long decoding goes on after the last of requests that reach a fleet at `rate`, if that one
/// decodes `beside` this many on average.
Seconds last_answer(const ServiceModel& model, double rate, double beside);

/// Requests in a line for places. The first `places` get through prefill in the `burst`, and each
/// later wave begins a `round` after the one before, over this `width`.
struct WaitingLine {
  double places = 1;
  Seconds burst = 0, round = 0, width = 0;

  /// Of the request that has this many before it.
  [[nodiscard]] Seconds wait_at(double position) const;
  /// Adds those from one position to another, each as this share and this much later.
  void add_waits(Mixture& waits, double from, double to, double share, Seconds later) const;
};

/// Adds the wait of a client that returns to find `waiting` others before it on a rank with this
/// many places, which its wave gives up over `width` in every `round`.
void add_wait_for_place(Mixture& waits, double share, Seconds later, double waiting, double places,
                        Seconds round, Seconds width);

}  // namespace isopleth::serving
