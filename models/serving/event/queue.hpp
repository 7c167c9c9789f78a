// The requests that wait for a place on one rank, in the order that they will get it.
#pragma once

#include <algorithm>
#include <deque>
#include <limits>

#include "models/serving/event/run_log.hpp"

namespace isopleth::serving {

/// What a waiting request needs, once it has room.
enum class Needs : std::uint8_t { prefill, transfer, swap_in };

struct Waiting {
  RequestId id = 0;
  /// Less goes first, and equals by arrival.
  std::int32_t priority = 0;
  Needs needs = Needs::prefill;
  /// The rank's iteration from which its scheduler knows of it.
  Count seen_at = 0;
};

inline std::int32_t priority_of(QueueOrder order, const Workload& workload, RequestId id,
                                Count uncached_tokens) {
  switch (order) {
    case QueueOrder::continuing_first:
      return workload.round_of(id) > 0 ? 0 : 1;
    case QueueOrder::answers_first:
      return static_cast<std::int32_t>(workload.rounds - 1 - workload.round_of(id));
    case QueueOrder::shortest_first:
      return static_cast<std::int32_t>(uncached_tokens);
    case QueueOrder::fcfs:
      break;
  }
  return 0;
}

class Queue {
 public:
  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  [[nodiscard]] Count size() const { return std::ssize(waiting_); }
  [[nodiscard]] const Waiting& front() const { return waiting_.front(); }
  void pop() { waiting_.pop_front(); }

  void push(const Waiting& entry) {
    if (empty() || waiting_.back().priority <= entry.priority) return waiting_.push_back(entry);
    waiting_.insert(std::ranges::upper_bound(waiting_, entry.priority, {}, &Waiting::priority),
                    entry);
  }

  /// For one that has lost its place, and is owed the next.
  void push_front(RequestId id, Needs needs) {
    waiting_.push_front({id, std::numeric_limits<std::int32_t>::min(), needs});
  }

 private:
  std::deque<Waiting> waiting_;
};

}  // namespace isopleth::serving
