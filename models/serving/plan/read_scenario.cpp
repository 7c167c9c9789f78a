#include "models/serving/plan/read_scenario.hpp"

#include "models/core/error.hpp"
#include "models/serving/plan/read_load.hpp"

namespace isopleth::serving {
namespace {

Fleet fleet_of(const Point& point, const ClusterPlan& cluster, const PoolPlan& pool) {
  const Inputs& in = declarations().in;
  const Router router = in.engine.router(point);
  const Count groups_each = pool.main.layout.attention_dp / pool.coupled_ranks();
  const Fleet fleet{
      .cost = &*pool.cost,
      .memory = pool.memory,
      .engine = cluster.engine(point, pool),
      .router = pool.role.prefills || router == Router::round_robin ? router : Router::least_loaded,
      .replicas = cluster.replicas(point, pool) * groups_each,
      .ranks = pool.coupled_ranks(),
      .groups_each = groups_each,
      .name = pool.name};
  if (fleet.all_ranks() > most_ranks)
    throw InputError("replicas * attention_dp is over the limit of {}; use fewer", most_ranks);
  return fleet;
}

Handover handover_of(const Point& point, const ClusterPlan& cluster) {
  const PoolsSettings pools = declarations().in.pools.read(point);
  const auto link_of = [&](const PoolPlan& pool, const PoolPlan& other) {
    if (pools.kv_link) return *pools.kv_link;
    return real(pool.main.layout.tp * pool.main.layout.pp) *
           link_between(pool.main, other.main, cluster.gpus(point), pool.constants).bandwidth;
  };
  const PoolPlan& decode = cluster.decode();
  Footprint path = decode.main.path;
  if (decode.draft) path.add(decode.draft->path);
  const double tp = real(decode.main.layout.tp);
  return {.prefill = fleet_of(point, cluster, *cluster.prefill()),
          .size = {.kept = tp * path.kept,
                   .state = tp * path.state,
                   .kept_in_window = path.kept_in_window.times(tp)},
          .out = link_of(*cluster.prefill(), decode),
          .in = link_of(decode, *cluster.prefill()),
          .pieces = pools.kv_transfer == Transfer::layerwise ? decode.main.layers : 1};
}

PoolOperation operation_of(const Point& point, const PoolPlan& pool, const Fleet& fleet) {
  const Inputs& in = declarations().in;
  const auto on_a_server = [](const Deployment& part, const MemoryBudget& memory) {
    return memory.weights * real(std::min(part.layout.gpus(), part.fabric.machine.server()));
  };
  ReplicaOutline replica{.pool = pool.role.decodes ? main_pool : prefill_pool,
                         .gpus = pool.gpus(),
                         .weights_on_a_server = on_a_server(pool.main, pool.memory),
                         .replicas = in.engine.given_replicas(point)};
  if (pool.ffn && pool.ffn_memory)
    replica.weights_on_a_server =
        std::max(replica.weights_on_a_server, on_a_server(*pool.ffn, *pool.ffn_memory));
  if (pool.own != nullptr && pool.own->replicas(point))
    replica.replicas = pool.own->replicas(point);
  return in.operation.read(point, replica, fleet.most_replicas());
}

}  // namespace

Scenario read_scenario(const Point& point, const Sources& sources, const ClusterPlan& cluster) {
  const Inputs& in = declarations().in;
  Scenario scenario{.fleet = fleet_of(point, cluster, cluster.decode()),
                    .load = read_load(point, sources.trace(point)),
                    .targets = in.targets.read(point),
                    .front_end = cluster.decode().constants.front_end_ms * millisecond};
  if (cluster.prefill() != nullptr) {
    scenario.handover = handover_of(point, cluster);
    scenario.front_end += cluster.decode().constants.pool_router_ms * millisecond;
  }
  if (cluster.tail() != nullptr) {
    const RolloutSettings rollouts = in.rollouts.read(point);
    scenario.layout_switch = {fleet_of(point, cluster, *cluster.tail()), rollouts.switch_at,
                              rollouts.switch_time};
  }
  if (const char* name = in.operation.asked_by(point)) {
    in.operation.check(point, scenario.load);
    if (scenario.layout_switch)
      throw InputError("switch_at is for one batch of work, and does not go with {}", name);
    scenario.operation = {.curve = sources.curve(point)};
    for (const PoolIndex pool : scenario.pools())
      scenario.operation->pools.at(pool) = operation_of(
          point, pool == main_pool ? cluster.decode() : *cluster.prefill(), scenario.pool(pool));
  }
  return scenario;
}

}  // namespace isopleth::serving
