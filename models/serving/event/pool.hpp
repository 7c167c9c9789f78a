// Like replicas with one role, behind a router. A pool knows nothing of where its requests come
// from or go to; that wiring is the cluster's.
#pragma once

#include <vector>

#include "models/events/agenda.hpp"
#include "models/serving/event/replica.hpp"

namespace isopleth::serving {

class Pool {
 public:
  /// `fleet` and `run_log` must outlive it.
  Pool(const Fleet& fleet, Role role, RunLog& run_log);

  /// Whether the request would fit a rank that had nothing else.
  [[nodiscard]] bool can_hold(const Request& request) const {
    return (role_.decodes ? last_context(request) : request.input) <= longest_context_;
  }

  /// True if it brings its KV, and there is room for that at once.
  bool submit(RequestId id, Seconds now);
  /// Makes that rank's replica due as `Replica::interrupt` says.
  void interrupt(std::size_t rank, Seconds now, Count more_steps = 0);
  /// As in `Rank`.
  void land(RequestId id, Seconds now);
  void release(RequestId id, Seconds now);
  /// Ends the steps under way, which may answer some requests, and gives up the rest. Returns when
  /// the last step ended.
  Seconds evacuate(Seconds now, std::vector<RequestId>& answered,
                   std::vector<RequestId>& unfinished);

  /// These take replicas as a user counts them. A closed one is sent nothing, and while all are
  /// closed, requests wait at the router. Returns those, to be submitted again, when one opens.
  std::vector<RequestId> set_open(Count replica, bool is_open);
  void close_all();
  [[nodiscard]] bool is_idle(Count replica) const;
  /// Ends its step under way, which may answer some requests, and returns the rest. KV that was
  /// already leaving it still arrives.
  std::vector<RequestId> shut_down(Count replica, Seconds now, std::vector<RequestId>& answered);
  /// This request will start over, so nothing is kept for its next round.
  void forget_next_round(RequestId id);

  [[nodiscard]] std::size_t rank_of(RequestId id) const {
    return rank_of_.empty() ? 0 : rank_of_[id];
  }
  /// Whether its rank has kept any request waiting since then.
  [[nodiscard]] bool was_full_for(RequestId id, Seconds since) const {
    return rank(rank_of(id)).was_full_since(since);
  }

  /// When `finish_next` is due.
  [[nodiscard]] Seconds next_event() const { return agenda_.next().time; }
  /// Ends the iterations of the replica that is due, and returns the requests that leave it. Submit
  /// whatever arrives at that same time before `resume` starts its next.
  const std::vector<RequestId>& finish_next();
  /// Returns the requests whose KV it has now made room for.
  const std::vector<RequestId>& resume(Seconds now);

  [[nodiscard]] bool holds_nothing() const;

 private:
  /// Ranks are numbered across the replicas first, so that ties spread over them.
  [[nodiscard]] const Rank& rank(std::size_t index) const {
    return replicas_[index % replicas_.size()].rank(index / replicas_.size());
  }
  Rank& rank(std::size_t index) {
    return replicas_[index % replicas_.size()].rank(index / replicas_.size());
  }
  [[nodiscard]] std::vector<std::size_t> ranks_of(Count replica) const;
  [[nodiscard]] bool is_open(std::size_t rank) const { return handicaps_[rank] == 0; }
  [[nodiscard]] std::uint32_t rank_of_kin(RequestId id) const;
  void warm_caches(Count prefixes);
  void change_load(std::size_t rank, Count change);
  [[nodiscard]] std::size_t best_cached(RequestId id) const;
  std::size_t route(RequestId id);

  Role role_;
  Router router_;
  RunLog* run_log_;
  Count longest_context_;
  Count groups_each_;
  std::vector<Replica> replicas_;
  events::Agenda agenda_;

  /// For each rank, the requests that it has, and a tournament with those in place of times.
  std::vector<Count> loads_;
  events::Agenda lightest_;
  /// What that adds to each rank's load: nothing, or infinity for one that is closed.
  std::vector<double> handicaps_;
  std::vector<RequestId> at_router_;
  /// Where replicas come and go: how often each rank has been shut down, and for each request, how
  /// often its rank had been when it came.
  std::vector<std::uint32_t> shutdowns_, shutdowns_before_;
  /// For each request, where there is more than one rank.
  std::vector<std::uint32_t> rank_of_;
  std::size_t routed_ = 0;
  std::size_t paused_ = 0;
  std::vector<RequestId> departed_, invited_;
};

}  // namespace isopleth::serving
