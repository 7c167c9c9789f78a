#include "models/serving/plan/explain.hpp"

#include <algorithm>

#include "models/serving/plan/cluster_plan.hpp"
#include "models/serving/plan/read_load.hpp"

namespace isopleth::serving {
namespace {

void explain_engine(Explanation& result, const Point& point, const ClusterPlan& cluster) {
  const Inputs& in = declarations().in;
  const PoolPlan& pool = cluster.prefill() != nullptr ? *cluster.prefill() : cluster.decode();
  const auto any_pool = [&](auto has) {
    return std::ranges::any_of(cluster.pools(), [&](const auto& one) { return has(*one); });
  };
  const bool has_many_ranks = any_pool([&](const PoolPlan& one) {
    return in.operation.scales(point) ||
           cluster.replicas(point, one) * one.main.layout.attention_dp > 1;
  });
  in.engine.explain(result, pool.main, pool.constants, cluster.engine(point, cluster.decode()),
                    has_many_ranks);
  in.setup.graphs.explain(result, point, cluster.decode().graph_tokens);
  if (cluster.prefill() == nullptr) {
    in.engine.explain_limits(result, pool.constants.batch_tokens, pool.max_sequences);
    if (!any_pool([](const PoolPlan& one) { return one.coupled_ranks() > 1; }))
      in.engine.explain_lone_ranks(result);
  }
  in.kernels.explain(result,
                     any_pool([](const PoolPlan& one) { return one.main.coupled_ranks() > 1; }));
  if (pool.memory.state > 0) {
    const char* because = "recurrent states are not kept for reuse";
    in.engine.explain_no_reuse(result, because);
    in.rounds.explain_no_reuse(result, because);
  } else {
    in.engine.explain_offload(result, point, cluster.engine(point, pool));
  }
}

/// What the pools take from the shared parameters, and which of those they replace.
void explain_pools(Explanation& result, const Point& point, const Sources& sources,
                   const ClusterPlan& cluster) {
  const PoolPlan& decode = cluster.decode();
  const Inputs& in = declarations().in;
  const PoolsParameters& pools = in.pools;
  std::vector gpus = {&pools.prefill.gpu, &pools.decode.gpu};
  if (decode.ffn) gpus.push_back(&pools.ffn);
  for (const OwnGpuParameters* gpu : gpus) gpu->explain(result, sources.gpu_price(point, *gpu));

  pools.prefill.layout.explain(result, cluster.prefill()->main.layout);
  pools.decode.layout.explain(result, decode.main.layout);
  in.setup.layout.explain_pools(result, pools.prefill.layout.read(point),
                                pools.decode.layout.read(point));
  in.engine.explain_pools(result, pools.prefill.replicas(point) && pools.decode.replicas(point),
                          pools.prefill.limits(point), pools.decode.limits(point));
  for (const PoolPlan* pool : {cluster.prefill(), &decode})
    pool->own->explain_limits(result, pool->constants.batch_tokens, pool->max_sequences);
  if (std::ranges::all_of(gpus,
                          [&](const OwnGpuParameters* gpu) { return point.has(gpu->source); }))
    in.setup.hardware.gpu.explain_unused(result, "each pool has its own GPU");
  if (decode.ffn) pools.explain_ffn_pool(result, *decode.ffn, decode.draft.has_value());
}

}  // namespace

Explanation explain_point(const Sources& sources, const Point& point) {
  const Load load = read_load(point, sources.trace(point));
  ClusterPlan cluster(sources, point);
  cluster.cost_iterations(point);
  std::vector<Deployment> parts;
  for (const std::unique_ptr<PoolPlan>& pool : cluster.pools()) {
    parts.push_back(pool->main);
    if (pool->ffn) parts.push_back(*pool->ffn);
  }
  Explanation result =
      sources.setup.explain(point, parts, cluster.decode().memory, cluster.context_limit(point));
  const Inputs& in = declarations().in;
  in.arrivals.explain(result, point, load);
  if (sources.curve(point) != nullptr && load.pattern.trace == nullptr)
    in.arrivals.explain_no_count(result, "the load_curve sets their number");
  if (in.operation.asked_by(point) != nullptr)
    in.arrivals.explain_no_window(result, "the whole of a run over time is measured");
  in.lengths.explain(result, load.pattern);
  in.rounds.explain(result, point, load.pattern, in.engine.prefix_cache(point));
  in.rollouts.explain(result, point);
  explain_engine(result, point, cluster);
  in.pools.explain(result, point);
  in.operation.explain(result, point, sources.curve(point), cluster.prefill() != nullptr);
  if (in.operation.scales(point)) in.engine.explain_scaling(result, point);
  if (cluster.prefill() != nullptr) explain_pools(result, point, sources, cluster);
  if (const KernelTimings* timings = sources.timings(point))
    KernelParameters::note_tables(result, *timings, parts);
  return result;
}

}  // namespace isopleth::serving
