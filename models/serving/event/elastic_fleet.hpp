// Pools whose replicas come and go as a roster says. One that is given up takes no more requests,
// and is billed until it has answered those that it has. One that fails loses its caches, and the
// clients of its requests send them again.
#pragma once

#include "models/serving/event/disaggregated.hpp"
#include "models/serving/event/roster.hpp"
#include "models/serving/results/history.hpp"

namespace isopleth::serving {

class ElasticFleet {
 public:
  /// `scenario` has the roster's places. All four must outlive it. The rest is as in `Pool`.
  ElasticFleet(const Scenario& scenario, const Roster& roster, RunLog& run_log, History& history);

  [[nodiscard]] bool can_hold(const Request& request) const {
    return disaggregated_ ? disaggregated_->can_hold(request) : colocated_->can_hold(request);
  }
  void submit(RequestId id, Seconds now);
  [[nodiscard]] Seconds next_event() const { return std::min(next_change(), next_iteration()); }
  const std::vector<RequestId>& finish_next();
  void resume(Seconds now);
  [[nodiscard]] bool holds_nothing() const {
    return disaggregated_ ? disaggregated_->holds_nothing() : colocated_->holds_nothing();
  }

  /// Completes the history's usage, once the run is over.
  void bill_to_the_end() { history_.hold(billed_, billed_since_, unbounded); }

 private:
  struct Place {
    bool is_billed = false, has_started = false, has_failed = false;
  };

  [[nodiscard]] Seconds next_change() const {
    return changes_applied_ < roster_.changes.size() ? roster_.changes[changes_applied_].time
                                                     : unbounded;
  }
  [[nodiscard]] Seconds next_iteration() const {
    return disaggregated_ ? disaggregated_->next_event() : colocated_->next_event();
  }
  Pool& pool(PoolIndex index) { return disaggregated_ ? disaggregated_->pool(index) : *colocated_; }
  Place& place_of(const RosterChange& change) {
    return places_.at(change.pool)[static_cast<std::size_t>(change.replica)];
  }

  void apply(const RosterChange& change, Seconds now);
  void shut_down(const RosterChange& change, Seconds now);
  void bill(const RosterChange& change, bool is_billed, Seconds now);

  const Roster& roster_;
  RunLog& run_log_;
  History& history_;
  /// One of these is set.
  std::unique_ptr<Pool> colocated_;
  std::unique_ptr<Disaggregated> disaggregated_;

  std::size_t changes_applied_ = 0;
  /// Whether the last event was the end of an iteration, and not a change of the roster.
  bool ended_iteration_ = false;
  PerPool<std::vector<Place>> places_;
  /// The replicas that have been given up, and still have requests.
  std::vector<RosterChange> draining_;
  FleetSize billed_{};
  Seconds billed_since_ = 0;
  std::vector<RequestId> answered_;
};

}  // namespace isopleth::serving
