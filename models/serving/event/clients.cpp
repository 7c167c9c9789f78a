#include "models/serving/event/clients.hpp"

#include <cmath>

namespace isopleth::serving {

Clients::Clients(const Scenario& scenario, RunLog& run_log)
    : scenario_(scenario),
      run_log_(run_log),
      workload_(run_log.workload),
      requests_(run_log.requests),
      rounds_(static_cast<std::size_t>(workload_.rounds)),
      front_end_(scenario.front_end),
      is_rejected_(requests_.size()) {
  for (Count client = 0; client < scenario.load.clients; ++client) send_next(0);
  // Those of a fleet in operation have their times already.
  if (scenario.operation) sent_ = requests_.size();
  if (scenario.load.clients == 0) send_opened();
  find_next_in_order();
}

void Clients::on_rejection(RequestId id, Seconds now) {
  for (std::size_t round = id; round < id + rounds_; ++round) is_rejected_[round] = true;
  release_turns(id + rounds_ - 1, now);
  send_next(now);
}

/// An open loop sends each request whatever becomes of those before it.
void Clients::send_opened() {
  for (; sent_ < requests_.opened(); sent_ += rounds_)
    requests_[sent_].sent = workload_.requests[sent_].arrival / scenario_.load.rate;
}

void Clients::send_next(Seconds now) {
  if (scenario_.load.clients == 0 || sent_ == requests_.size()) return;
  last_sent_ = std::max(last_sent_, now);
  requests_[sent_].sent = last_sent_;
  if (sent_ == arrived_) next_in_order_ = last_sent_;
  sent_ += rounds_;
}

void Clients::send_later(std::size_t id, Seconds time) {
  requests_[id].sent = time;
  later_rounds_.emplace(time, static_cast<RequestId>(id));
}

/// To the next request that can go at its own time, with its page open.
void Clients::pass_later_turns() {
  for (;; arrived_ += rounds_) {
    while (requests_.opened() < std::min(arrived_ + rounds_, requests_.size())) turn_page();
    if (arrived_ == sent_ || workload_.parents.empty() || !waits_for_parent(arrived_)) break;
  }
}

/// Of rolling ledgers. A row is forgotten once it is over, before any that is still to be sent.
void Clients::turn_page() {
  Tally& past = run_log_.past.value();
  const auto is_over = [&](std::size_t id) {
    return id < requests_.opened() &&
           (is_rejected_[id] || requests_[id].finished <= next_in_order_);
  };
  std::size_t last = past.rows;
  for (; is_over(last); ++last) {
    if (run_log_.past_periods) run_log_.past_periods->add(run_log_, last);
  }
  past.measure(run_log_, past.rows, last);
  past.count_until(run_log_, last);
  requests_.forget_before(past.rows);
  requests_.open_page();
  if (run_log_.gaps) {
    run_log_.gaps->streams.forget_before(past.rows);
    run_log_.gaps->streams.open_page();
  }
  send_opened();
}

/// If it does, it is taken out of the order.
bool Clients::waits_for_parent(std::size_t id) {
  const std::size_t answer = workload_.parent_of(id);
  if (answer == no_parent) return false;
  if (is_rejected_[answer] || (run_log_.past && answer < run_log_.past->rows)) return false;
  const Seconds ended = requests_[answer].finished;
  if (ended <= requests_[id].sent) return false;
  if (std::isnan(ended)) {
    held_.emplace(answer, id);
  } else {
    send_later(id, ended);
  }
  return true;
}

void Clients::release_turns(std::size_t parent, Seconds now) {
  const auto [first, last] = held_.equal_range(parent);
  for (auto turn = first; turn != last; ++turn)
    send_later(turn->second, std::max(now, requests_[turn->second].sent));
  held_.erase(first, last);
}

}  // namespace isopleth::serving
