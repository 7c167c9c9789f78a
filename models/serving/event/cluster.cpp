#include "models/serving/event/cluster.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>

#include "models/serving/event/elastic_fleet.hpp"
#include "models/serving/event/switching.hpp"

namespace isopleth::serving {
namespace {

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): `serve` takes it by its own type.
class ColocatedPool : public Pool {
 public:
  ColocatedPool(const Fleet& fleet, Role role, RunLog& run_log)
      : Pool(fleet, role, run_log), brings_kv_(!role.prefills), requests_(run_log.requests) {}

  /// An answer of one token never reaches a pool that only decodes.
  [[nodiscard]] bool can_hold(const Request& request) const {
    return Pool::can_hold(request) && (!brings_kv_ || request.output != 1);
  }

  void submit(RequestId id, Seconds now) {
    if (brings_kv_) requests_[id].generated = 1;
    if (Pool::submit(id, now)) land(id, now);
  }

  const std::vector<RequestId>& finish_next() {
    const Seconds now = next_event();
    const std::vector<RequestId>& departed = Pool::finish_next();
    for (const RequestId id : departed) {
      if (!std::isnan(requests_[id].finished)) continue;
      requests_[id].finished = now;
      release(id, now);
    }
    return departed;
  }

  void resume(Seconds now) {
    for (const RequestId id : Pool::resume(now)) land(id, now);
  }

 private:
  bool brings_kv_;
  Ledger<Progress>& requests_;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

/// `Pools` is a `Pool`, or several that are wired to act as one.
template <class Pools>
void serve(const Scenario& scenario, Pools&& pools, RunLog& run_log) {
  Clients clients(scenario, run_log);
  const Workload& workload = run_log.workload;
  const auto deliver = [&] {
    const Seconds now = clients.next_arrival();
    const RequestId id = clients.take();
    run_log.note_arrival(id);
    const auto fits = [&](const Request& round) { return pools.can_hold(round); };
    if (workload.round_of(id) > 0 || std::ranges::all_of(workload.rounds_from(id), fits)) {
      pools.submit(id, now);
    } else {
      clients.on_rejection(id, now);
    }
  };
  while (std::min(clients.next_arrival(), pools.next_event()) < unbounded) {
    const Seconds now = pools.next_event();
    if (clients.next_arrival() <= now) {
      deliver();
      continue;
    }
    for (const RequestId id : pools.finish_next()) clients.on_answer(id);
    while (clients.next_arrival() <= now) deliver();
    pools.resume(now);
  }
  if (!pools.holds_nothing())
    throw std::logic_error("the simulation ended with requests or KV blocks left over");
}

}  // namespace

void run_cluster(const Scenario& scenario, RunLog& run_log) {
  if (scenario.handover) return serve(scenario, Disaggregated(scenario, run_log), run_log);
  if (scenario.layout_switch) return serve(scenario, Switching(scenario, run_log), run_log);
  serve(scenario, Pool(scenario.fleet, {}, run_log), run_log);
}

History run_in_operation(const Scenario& scenario, const LoadCurve& curve, RunLog& run_log) {
  const Workload& workload = run_log.workload;
  const auto rounds = static_cast<std::size_t>(workload.rounds);
  const double area_for_each = curve.area() / (workload.requests.back().arrival + 1);
  for (std::size_t id = 0; id < run_log.requests.size(); id += rounds)
    run_log.requests[id].sent = curve.time_of(workload.requests[id].arrival * area_for_each);

  const Roster roster = draw_roster(scenario, run_log, curve.duration());
  const Scenario at_most = scenario.resized(roster.places);
  History history(curve.duration());
  ElasticFleet pools(at_most, roster, run_log, history);
  serve(at_most, pools, run_log);
  pools.bill_to_the_end();
  return history;
}

void run_alone(const Scenario& scenario, Role role, RunLog& run_log) {
  serve(scenario, ColocatedPool(scenario.fleet, role, run_log), run_log);
}

}  // namespace isopleth::serving
