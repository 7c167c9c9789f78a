// Sends the workload's requests in order, and each later round once the one before it is answered
// and its tool has run. Each reaches the router after the front end's delay.
#pragma once

#include <algorithm>
#include <functional>
#include <queue>

#include "models/serving/event/run_log.hpp"

namespace isopleth::serving {

/// The earliest comes first.
using RequestsByTime =
    std::priority_queue<std::pair<Seconds, RequestId>, std::vector<std::pair<Seconds, RequestId>>,
                        std::greater<>>;

class Clients {
 public:
  Clients(const Scenario& scenario, RunLog& run_log)
      : workload_(run_log.workload),
        requests_(run_log.requests),
        rounds_(static_cast<std::size_t>(workload_.rounds)),
        front_end_(scenario.front_end) {
    const Load& load = scenario.load;
    for (Count client = 0; client < load.clients; ++client) send_next(0);
    // Those of a fleet in operation have their times already.
    if (scenario.operation) sent_ = requests_.size();
    for (; load.clients == 0 && sent_ < requests_.size(); sent_ += rounds_)
      requests_[sent_].sent = workload_.requests[sent_].arrival / load.rate;
  }

  [[nodiscard]] Seconds next_arrival() const {
    return (later_rounds_.empty() ? next_first_round()
                                  : std::min(next_first_round(), later_rounds_.top().first)) +
           front_end_;
  }

  RequestId take() {
    if (later_rounds_.empty() || next_first_round() < later_rounds_.top().first)
      return static_cast<RequestId>((arrived_ += rounds_) - rounds_);
    const RequestId id = later_rounds_.top().second;
    later_rounds_.pop();
    return id;
  }

  void on_answer(RequestId id) {
    const Seconds now = requests_[id].finished;
    if (workload_.is_last_round(id)) return send_next(now);
    requests_[id + 1].sent = now + workload_.turns[id].pause;
    later_rounds_.emplace(requests_[id + 1].sent, id + 1);
  }

  /// An open loop has sent everything already.
  void send_next(Seconds now) {
    if (sent_ == requests_.size()) return;
    last_sent_ = std::max(last_sent_, now);
    requests_[sent_].sent = last_sent_;
    sent_ += rounds_;
  }

 private:
  [[nodiscard]] Seconds next_first_round() const {
    return arrived_ < sent_ ? requests_[arrived_].sent : unbounded;
  }

  const Workload& workload_;
  std::vector<Progress>& requests_;
  std::size_t rounds_;
  Seconds front_end_;
  Seconds last_sent_ = 0;
  std::size_t sent_ = 0;
  std::size_t arrived_ = 0;
  RequestsByTime later_rounds_;
};

}  // namespace isopleth::serving
