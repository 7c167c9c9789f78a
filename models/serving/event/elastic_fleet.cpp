#include "models/serving/event/elastic_fleet.hpp"

#include <utility>

namespace isopleth::serving {

ElasticFleet::ElasticFleet(const Scenario& scenario, const Roster& roster, RunLog& run_log,
                           History& history)
    : roster_(roster), run_log_(run_log), history_(history) {
  if (scenario.handover) {
    disaggregated_ = std::make_unique<Disaggregated>(scenario, run_log);
  } else {
    colocated_ = std::make_unique<Pool>(scenario.fleet, Role{}, run_log);
  }
  for (const PoolIndex index : scenario.pools()) {
    places_.at(index).resize(static_cast<std::size_t>(roster.places.at(index)));
    pool(index).close_all();
  }
  while (next_change() <= 0) apply(roster_.changes[changes_applied_++], 0);
}

void ElasticFleet::submit(RequestId id, Seconds now) {
  if (disaggregated_) return disaggregated_->submit(id, now);
  colocated_->submit(id, now);
}

const std::vector<RequestId>& ElasticFleet::finish_next() {
  ended_iteration_ = next_iteration() < next_change();
  if (ended_iteration_)
    return disaggregated_ ? disaggregated_->finish_next() : colocated_->finish_next();
  answered_.clear();
  const RosterChange& change = roster_.changes[changes_applied_++];
  apply(change, change.time);
  return answered_;
}

void ElasticFleet::resume(Seconds now) {
  if (ended_iteration_ && disaggregated_) disaggregated_->resume(now);
  if (ended_iteration_ && !disaggregated_) colocated_->resume(now);
  std::erase_if(draining_, [&](const RosterChange& change) {
    if (!pool(change.pool).is_idle(change.replica)) return false;
    shut_down(change, now);
    bill(change, false, now);
    return true;
  });
}

void ElasticFleet::apply(const RosterChange& change, Seconds now) {
  Place& place = place_of(change);
  switch (change.kind) {
    case RosterChange::Kind::asked_for:
      bill(change, true, now);
      std::erase_if(draining_,
                    [&](const RosterChange& other) { return &place_of(other) == &place; });
      break;
    case RosterChange::Kind::started:
      place.has_started = true;
      break;
    case RosterChange::Kind::given_up:
      place.has_started = false;
      draining_.push_back(change);
      break;
    case RosterChange::Kind::failed:
      place.has_failed = true;
      if (place.is_billed) ++history_.failures;
      break;
    case RosterChange::Kind::recovered:
      place.has_failed = false;
      break;
  }
  const std::vector<RequestId> waiting =
      pool(change.pool).set_open(change.replica, place.has_started && !place.has_failed);
  for (const RequestId id : waiting) {
    if (disaggregated_ && change.pool == main_pool) {
      disaggregated_->hand_over(id, now);
    } else {
      submit(id, now);
    }
  }
  if (change.kind == RosterChange::Kind::failed && now > 0) shut_down(change, now);
}

void ElasticFleet::shut_down(const RosterChange& change, Seconds now) {
  std::vector<RequestId> lost = pool(change.pool).shut_down(change.replica, now, answered_);
  std::ranges::sort(lost);
  if (disaggregated_ && change.pool == main_pool) disaggregated_->abandon(lost, now);
  for (const RequestId id : lost) {
    Progress& progress = run_log_.requests[id];
    progress = {.sent = progress.sent, .preemptions = progress.preemptions};
    submit(id, now);
  }
}

void ElasticFleet::bill(const RosterChange& change, bool is_billed, Seconds now) {
  if (std::exchange(place_of(change).is_billed, is_billed) == is_billed) return;
  history_.hold(billed_, std::exchange(billed_since_, now), now);
  billed_.at(change.pool) += is_billed ? 1 : -1;
}

}  // namespace isopleth::serving
