#include "models/serving/event/pool.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace isopleth::serving {
namespace {

/// A cache-aware router passes over a rank with more than this many times the least load, plus the
/// slack, or one popular prefix would draw every request to one rank.
constexpr double most_imbalance = 1.5;
constexpr double load_slack = 4;

constexpr std::uint32_t nowhere = std::numeric_limits<std::uint32_t>::max();

}  // namespace

Pool::Pool(const Fleet& fleet, Role role, RunLog& run_log)
    : role_(role),
      router_(fleet.router),
      run_log_(&run_log),
      longest_context_(fleet.longest_context()),
      groups_each_(fleet.groups_each),
      agenda_(static_cast<std::size_t>(fleet.replicas)),
      loads_(static_cast<std::size_t>(fleet.all_ranks())),
      lightest_(loads_.size()),
      handicaps_(loads_.size()),
      rank_of_(loads_.size() > 1 ? run_log.requests.size() : 0, nowhere) {
  for (std::size_t rank = 0; rank < loads_.size(); ++rank) change_load(rank, 0);
  replicas_.reserve(static_cast<std::size_t>(fleet.replicas));
  while (std::ssize(replicas_) < fleet.replicas)
    replicas_.emplace_back(fleet, role, run_log, replicas_.size());
  if (role.prefills && run_log.workload.warm_prefixes > 0)
    warm_caches(run_log.workload.warm_prefixes);
}

/// A cache-aware router has given each rank prefixes of its own. Any other has sent all everywhere.
void Pool::warm_caches(Count prefixes) {
  constexpr Count most_in_a_pool = 1 << 20;
  const Count ranks = std::ssize(loads_);
  const Count share = (prefixes + ranks - 1) / ranks;
  const Count each =
      std::min(router_ == Router::cache_aware ? share : prefixes, most_in_a_pool / ranks);
  for (Count i = 0; i < ranks; ++i) {
    for (Count next = i * prefixes / ranks, last = next + each; next < last; ++next) {
      if (!rank(static_cast<std::size_t>(i)).warm(static_cast<std::uint32_t>(1 + next % prefixes)))
        break;
    }
  }
}

void Pool::change_load(std::size_t rank, Count change) {
  loads_[rank] += change;
  lightest_.set(rank, real(loads_[rank]) + handicaps_[rank]);
}

std::size_t Pool::best_cached(RequestId id) const {
  std::size_t best = lightest_.next().actor;
  const double most_load = most_imbalance * real(loads_[best]) + load_slack;
  std::pair<Count, Count> best_claim{rank(best).cached_tokens(id), -loads_[best]};
  for (std::size_t i = 0; i < loads_.size(); ++i) {
    if (real(loads_[i]) > most_load || !is_open(i)) continue;
    const std::pair claim{rank(i).cached_tokens(id), -loads_[i]};
    if (claim > best_claim) {
      best = i;
      best_claim = claim;
    }
  }
  return best;
}

/// Where its last round went, or else its parent turn, or the rollout before it in its group.
std::uint32_t Pool::rank_of_kin(RequestId id) const {
  const Workload& workload = run_log_->workload;
  if (workload.round_of(id) > 0) return rank_of_[id - 1];
  if (workload.parent_of(id) != no_parent) return rank_of_[workload.parent_of(id)];
  return id / workload.rounds % workload.group > 0
             ? rank_of_[id - static_cast<RequestId>(workload.rounds)]
             : nowhere;
}

std::size_t Pool::route(RequestId id) {
  if (loads_.size() == 1) return 0;
  if (router_ == Router::round_robin) {
    while (!is_open(routed_ % loads_.size())) ++routed_;
    return routed_++ % loads_.size();
  }
  if (router_ == Router::sticky && rank_of_kin(id) != nowhere && is_open(rank_of_kin(id)))
    return rank_of_kin(id);
  return router_ == Router::cache_aware ? best_cached(id) : lightest_.next().actor;
}

void Pool::interrupt(std::size_t rank, Seconds now, Count more_steps) {
  const std::size_t replica = rank % replicas_.size();
  agenda_.set(replica, replicas_[replica].interrupt(now, more_steps));
}

bool Pool::submit(RequestId id, Seconds now) {
  if (lightest_.next().time == unbounded) {
    at_router_.push_back(id);
    return false;
  }
  const std::size_t chosen = route(id);
  if (!shutdowns_.empty()) shutdowns_before_[id] = shutdowns_[chosen];
  const std::uint32_t before =
      run_log_->workload.round_of(id) > 0 && !rank_of_.empty() ? rank_of_[id - 1] : nowhere;
  if (before != nowhere && before != chosen) {
    rank(before).forget(id);
    interrupt(before, now);
  }
  change_load(chosen, 1);
  if (!rank_of_.empty()) rank_of_[id] = static_cast<std::uint32_t>(chosen);
  run_log_->requests[id].replica = static_cast<std::uint32_t>(chosen % replicas_.size());
  Rank& target = rank(chosen);
  const Replica& replica = replicas_[chosen % replicas_.size()];
  const Count unseen = target.steps_unseen(id);
  if (!target.ignores_arrivals()) interrupt(chosen, now, unseen);
  if (!role_.prefills && target.invite(id, replica.steps_under_way(), now)) return true;
  target.enqueue(id, unseen > 0 ? replica.steps_begun(now) + unseen : 0);
  return false;
}

void Pool::land(RequestId id, Seconds now) {
  rank(rank_of(id)).land(id);
  interrupt(rank_of(id), now);
}

void Pool::release(RequestId id, Seconds now) {
  if (!shutdowns_.empty() && shutdowns_before_[id] != shutdowns_[rank_of(id)]) return;
  change_load(rank_of(id), -1);
  rank(rank_of(id)).release(id);
  interrupt(rank_of(id), now);
}

Seconds Pool::evacuate(Seconds now, std::vector<RequestId>& answered,
                       std::vector<RequestId>& unfinished) {
  Seconds end = now;
  for (Replica& replica : replicas_) {
    end = std::max(end, replica.interrupt(now));
    replica.finish(answered);
  }
  for (std::size_t i = 0; i < loads_.size(); ++i) rank(i).evacuate(unfinished);
  return end;
}

std::vector<std::size_t> Pool::ranks_of(Count replica) const {
  std::vector<std::size_t> ranks;
  for (Count group = replica * groups_each_; group < (replica + 1) * groups_each_; ++group) {
    for (auto i = static_cast<std::size_t>(group); i < loads_.size(); i += replicas_.size())
      ranks.push_back(i);
  }
  return ranks;
}

std::vector<RequestId> Pool::set_open(Count replica, bool is_open) {
  for (const std::size_t i : ranks_of(replica)) {
    handicaps_[i] = is_open ? 0 : unbounded;
    change_load(i, 0);
  }
  return is_open ? std::exchange(at_router_, {}) : std::vector<RequestId>{};
}

void Pool::close_all() {
  shutdowns_.resize(loads_.size());
  shutdowns_before_.resize(run_log_->requests.size());
  for (Count replica = 0; replica < std::ssize(replicas_) / groups_each_; ++replica)
    set_open(replica, false);
}

bool Pool::is_idle(Count replica) const {
  return std::ranges::all_of(ranks_of(replica), [&](std::size_t i) { return loads_[i] == 0; });
}

std::vector<RequestId> Pool::shut_down(Count replica, Seconds now,
                                       std::vector<RequestId>& answered) {
  std::vector<RequestId> lost;
  for (const std::size_t i : ranks_of(replica)) {
    // A group's first rank has its number.
    if (i < replicas_.size()) {
      std::vector<RequestId> departed;
      replicas_[i].interrupt(now);
      replicas_[i].finish(departed);
      agenda_.set(i, unbounded);
      for (const RequestId id : departed)
        (std::isnan(run_log_->requests[id].finished) ? lost : answered).push_back(id);
    }
    rank(i).fail(lost);
    change_load(i, -loads_[i]);
    ++shutdowns_[i];
  }
  return lost;
}

void Pool::forget_next_round(RequestId id) {
  if (!run_log_->workload.is_last_round(id)) rank(rank_of(id)).forget(id + 1);
}

const std::vector<RequestId>& Pool::resume(Seconds now) {
  invited_.clear();
  agenda_.set(paused_, replicas_[paused_].start(now, invited_));
  return invited_;
}

const std::vector<RequestId>& Pool::finish_next() {
  paused_ = agenda_.next().actor;
  departed_.clear();
  replicas_[paused_].finish(departed_);
  // One that is not finished still holds its KV here, and counts until it is released.
  for (const RequestId id : departed_) {
    if (!std::isnan(run_log_->requests[id].finished)) change_load(rank_of(id), -1);
  }
  return departed_;
}

bool Pool::holds_nothing() const {
  for (std::size_t i = 0; i < loads_.size(); ++i) {
    if (!rank(i).holds_nothing()) return false;
  }
  return at_router_.empty();
}

}  // namespace isopleth::serving
