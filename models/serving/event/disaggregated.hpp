// A pool that prefills, wired to one that decodes. A prompt's KV stays on its rank until a decode
// rank has room for it and it has crossed, so a full decode pool fills the prefill pool and stops
// it. The first token reaches the client when the KV has landed.
#pragma once

#include "models/serving/event/clients.hpp"
#include "models/serving/event/pool.hpp"

namespace isopleth::serving {

class Disaggregated {
 public:
  /// `scenario` must have a handover, and with `run_log` outlive it. The rest is as in `Pool`.
  Disaggregated(const Scenario& scenario, RunLog& run_log);

  [[nodiscard]] bool can_hold(const Request& request) const {
    return prefill_.can_hold(request) && (request.output == 1 || decode_.can_hold(request));
  }
  void submit(RequestId id, Seconds now) { prefill_.submit(id, now); }
  [[nodiscard]] Seconds next_event() const {
    return std::min({next_landing(), prefill_.next_event(), decode_.next_event()});
  }
  const std::vector<RequestId>& finish_next();
  void resume(Seconds now);
  [[nodiscard]] bool holds_nothing() const {
    return prefill_.holds_nothing() && decode_.holds_nothing();
  }

  Pool& pool(PoolIndex index) { return index == main_pool ? decode_ : prefill_; }
  /// Gives the decode pool a request that has been prefilled.
  void hand_over(RequestId id, Seconds now) {
    if (decode_.submit(id, now)) send(id, now);
  }
  /// The decode pool has `lost` these requests, which are sorted, and they will start over.
  void abandon(const std::vector<RequestId>& lost, Seconds now);

 private:
  [[nodiscard]] Seconds next_landing() const {
    return landings_.empty() ? unbounded : landings_.top().first;
  }
  void send(RequestId id, Seconds now);
  void land(Seconds now);

  const Handover& handover_;
  RunLog& run_log_;
  Pool prefill_, decode_;
  Pool* paused_ = nullptr;
  /// For each rank, when its link has carried all that it was given, in that order.
  std::vector<Seconds> sent_by_, received_by_;
  RequestsByTime landings_;
  std::vector<RequestId> answered_;
};

}  // namespace isopleth::serving
