// Sends the workload's requests in order, and each later round once the one before it is answered
// and its tool has run. A later turn of a conversation goes at its recorded time, or when its
// parent's answer has ended if that is later. Each reaches the router after the front end's delay.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <queue>

#include "models/serving/event/run_log.hpp"

namespace isopleth::serving {

/// The earliest comes first.
using RequestsByTime =
    std::priority_queue<std::pair<Seconds, RequestId>, std::vector<std::pair<Seconds, RequestId>>,
                        std::greater<>>;

class Clients {
 public:
  /// `scenario` and `run_log` must outlive it.
  Clients(const Scenario& scenario, RunLog& run_log);

  [[nodiscard]] Seconds next_arrival() const {
    return (later_rounds_.empty() ? next_in_order_
                                  : std::min(next_in_order_, later_rounds_.top().first)) +
           front_end_;
  }

  RequestId take() {
    if (later_rounds_.empty() || next_in_order_ < later_rounds_.top().first) {
      const auto id = static_cast<RequestId>(arrived_);
      arrived_ += rounds_;
      find_next_in_order();
      return id;
    }
    const RequestId id = later_rounds_.top().second;
    later_rounds_.pop();
    return id;
  }

  void on_answer(RequestId id) {
    const Seconds now = requests_[id].finished;
    if (!workload_.is_last_round(id)) return send_later(id + 1, now + workload_.turns[id].pause);
    if (!held_.empty()) release_turns(id, now);
    if (scenario_.load.clients > 0) send_next(now);
  }

  /// Of a request's first round, and so of all.
  void on_rejection(RequestId id, Seconds now);

 private:
  void send_opened();
  void send_next(Seconds now);
  void send_later(std::size_t id, Seconds time);
  void find_next_in_order() {
    if (requests_.rolls() || !workload_.parents.empty()) pass_later_turns();
    next_in_order_ = arrived_ < sent_ ? requests_[arrived_].sent : unbounded;
  }
  void pass_later_turns();
  void turn_page();
  bool waits_for_parent(std::size_t id);
  void release_turns(std::size_t parent, Seconds now);

  const Scenario& scenario_;
  RunLog& run_log_;
  const Workload& workload_;
  Ledger<Progress>& requests_;
  std::size_t rounds_;
  Seconds front_end_;
  Seconds last_sent_ = 0;
  std::size_t sent_ = 0;
  /// The first round that is next in order, and when it is sent.
  std::size_t arrived_ = 0;
  Seconds next_in_order_ = unbounded;
  /// And turns that have left the order.
  RequestsByTime later_rounds_;
  /// Later turns, by the last round of the parent that they wait for.
  std::multimap<std::size_t, std::size_t> held_;
  /// For each round.
  std::vector<bool> is_rejected_;
};

}  // namespace isopleth::serving
