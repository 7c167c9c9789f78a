// What running requests take of one rank's KV cache, what they find in it, and what follows when
// they outgrow it.
#pragma once

#include "models/serving/analytic/summary.hpp"
#include "models/serving/plan/scenario.hpp"

namespace isopleth::serving {

/// The part of a prompt that need not be computed.
struct Reuse {
  /// Of any prompt. All, in a pool that another prefills for.
  double share = 0;
  /// A rank is sent `prefixes` texts of this length, and has a request's with this chance.
  double prefix_tokens = 0;
  double prefixes = 1;
  double chance = 0;
  /// The part of what is found that is in the host's memory.
  double from_host = 0;
};

class Occupancy {
 public:
  /// `fleet` and `lengths` must outlive it.
  Occupancy(const Fleet& fleet, const Lengths& lengths, const Reuse& reuse);

  /// For this many running requests. Those with the same prefix hold it once.
  [[nodiscard]] Bytes held_by(double requests) const;
  /// The requests that the engine lets run: in the long run, and when all have just begun.
  [[nodiscard]] double places() const;
  [[nodiscard]] double places_at_first() const;
  /// The prefixes that last beside this many running requests, with theirs, if nothing else is
  /// idle.
  [[nodiscard]] double prefixes_kept(double requests) const;
  /// The latest requests whose blocks last, if each that ends leaves this many tokens of its own.
  [[nodiscard]] double requests_remembered(double requests, double unshared_tokens) const;

  /// With a full cache and a queue: how often a request is preempted, how many are waiting to go
  /// on, and the prompts' worth of tokens that each computes again.
  [[nodiscard]] double preemptions() const;
  [[nodiscard]] double preempted() const;
  [[nodiscard]] double rework() const;
  /// The tokens that are computed again, where `admitted` begin together and outgrow the places.
  [[nodiscard]] double tokens_lost(double admitted) const;

 private:
  [[nodiscard]] double distinct_prefixes(double requests) const;
  [[nodiscard]] double fitting(Bytes each) const;
  [[nodiscard]] double unreserved_growth() const;
  /// Whether their KV waits in the host's memory.
  [[nodiscard]] bool spares_the_preempted() const;

  const Fleet& fleet_;
  const Lengths& lengths_;
  double prefixes_;
  /// Of a prefix, and of the rest of the mean running request.
  Bytes shared_, own_;
};

/// For a synthetic workload, where a new request finds this many running on its rank.
Reuse reuse_of_prefixes(const Scenario& scenario, const Lengths& lengths, double running);

}  // namespace isopleth::serving
