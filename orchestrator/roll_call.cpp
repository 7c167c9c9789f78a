#include "orchestrator/roll_call.hpp"

#include <utility>

namespace isopleth {

RollCall::RollCall(Transport& transport, int threads)
    : transport_(transport),
      threads_(threads),
      ranks_(threads > 0 ? rank_of(transport.workers()) : 0) {}

std::size_t RollCall::rank_of(int worker) const {
  return static_cast<std::size_t>(worker / (threads_ + 1));
}

bool RollCall::is_heartbeat(int worker) const {
  return threads_ > 0 && worker % (threads_ + 1) == threads_;
}

bool RollCall::is_silent(int worker) const {
  return threads_ > 0 && ranks_[rank_of(worker)].is_silent;
}

void RollCall::call(int worker) {
  if (threads_ > 0 && !std::exchange(ranks_[rank_of(worker)].is_called, true))
    transport_.send({.worker = worker - worker % (threads_ + 1) + threads_});
}

void RollCall::hear(int worker) {
  if (threads_ == 0) return;
  Rank& rank = ranks_[rank_of(worker)];
  rank = {.is_called = rank.is_called && !is_heartbeat(worker)};
}

std::vector<int> RollCall::next_round(int patience) {
  std::vector<int> fallen_silent;
  int first = 0;
  for (Rank& rank : ranks_) {
    if (rank.is_called && !rank.is_silent && ++rank.rounds >= patience) {
      rank.is_silent = true;
      for (int thread = 0; thread < threads_; ++thread) fallen_silent.push_back(first + thread);
    }
    first += threads_ + 1;
  }
  return fallen_silent;
}

}  // namespace isopleth
