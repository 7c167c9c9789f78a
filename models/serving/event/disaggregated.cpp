#include "models/serving/event/disaggregated.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isopleth::serving {

Disaggregated::Disaggregated(const Scenario& scenario, RunLog& run_log)
    : handover_(*scenario.handover),
      run_log_(run_log),
      prefill_(handover_.prefill, {.decodes = false}, run_log),
      decode_(scenario.fleet, {.prefills = false}, run_log),
      sent_by_(static_cast<std::size_t>(handover_.prefill.all_ranks())),
      received_by_(static_cast<std::size_t>(scenario.fleet.all_ranks())) {}

const std::vector<RequestId>& Disaggregated::finish_next() {
  const Seconds now = next_event();
  answered_.clear();
  paused_ = nullptr;
  if (next_landing() == now) {
    land(now);
  } else if (prefill_.next_event() == now) {
    paused_ = &prefill_;
    for (const RequestId id : prefill_.finish_next()) {
      if (std::isnan(run_log_.requests[id].finished)) {
        hand_over(id, now);
      } else {
        answered_.push_back(id);
      }
    }
  } else {
    paused_ = &decode_;
    return decode_.finish_next();
  }
  return answered_;
}

void Disaggregated::resume(Seconds now) {
  if (paused_ == nullptr) return;
  for (const RequestId id : paused_->resume(now)) send(id, now);
}

void Disaggregated::abandon(const std::vector<RequestId>& lost, Seconds now) {
  for (RequestsByTime all = std::exchange(landings_, {}); !all.empty(); all.pop()) {
    if (!std::ranges::binary_search(lost, all.top().second)) landings_.push(all.top());
  }
  for (const RequestId id : lost) {
    const bool has_landed = run_log_.requests[id].handover > 0;
    if (!has_landed) prefill_.release(id, now);
    prefill_.forget_next_round(id);
  }
}

/// Layers leave as they are computed only if there was room for them, with no wait.
void Disaggregated::send(RequestId id, Seconds now) {
  const Progress& progress = run_log_.requests[id];
  const Seconds prefilled = progress.first_token;
  const Bytes bytes = handover_.size.sequence(run_log_.workload.requests[id].input);
  const bool has_streamed =
      handover_.pieces > 1 && !decode_.was_full_for(id, prefilled - progress.lag);
  const Seconds start = has_streamed ? progress.admitted : std::max(now, prefilled);
  const auto queue_on = [&](Seconds& link, BytesPerSecond bandwidth) {
    return link = std::max(link, start) + bytes / bandwidth;
  };
  landings_.emplace(std::max({now, prefilled + bytes / handover_.pieces / handover_.slower(),
                              queue_on(sent_by_[prefill_.rank_of(id)], handover_.out),
                              queue_on(received_by_[decode_.rank_of(id)], handover_.in)}),
                    id);
}

void Disaggregated::land(Seconds now) {
  const RequestId id = landings_.top().second;
  landings_.pop();
  Progress& progress = run_log_.requests[id];
  progress.handover = static_cast<float>(now - progress.first_token);
  progress.first_token = now;
  progress.lag = 0;
  prefill_.release(id, now);
  decode_.land(id, now);
}

}  // namespace isopleth::serving
