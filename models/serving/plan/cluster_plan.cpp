#include "models/serving/plan/cluster_plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/serving/cost/packing.hpp"
#include "models/serving/plan/read_load.hpp"

namespace isopleth::serving {
namespace {

/// Only the FFNs, or all but them.
Llm part_of(Llm llm, bool ffns) {
  for (Layer& layer : llm.layers)
    std::erase_if(layer, [&](const Block& block) { return is_ffn(block) != ffns; });
  if (ffns) {
    llm.vocab = 0;
    llm.other_embeddings = llm.vision_parameters = 0;
  }
  return llm;
}

/// SGLang does not try its token budget at start-up, and a batch cannot outgrow the cache. So a
/// budget that is there only to keep prompts whole takes the memory of a batch that the cache
/// holds.
MemoryBudget budget_for_batches(const Deployment& deployment, const MemorySettings& settings,
                                Constants constants) {
  constexpr double least_batch = 2048;
  MemoryBudget budget = memory_budget(deployment, settings, constants);
  while (deployment.layout.engine == EngineName::sglang && constants.batch_tokens > least_batch &&
         (!budget.fits() || budget.tokens < constants.batch_tokens)) {
    constants.batch_tokens /= 2;
    budget = memory_budget(deployment, settings, constants);
  }
  return budget;
}

}  // namespace

Link link_between(const Deployment& from, const Deployment& to, Count gpus,
                  const Constants& constants) {
  Fabric fabric = as_attained(from.fabric, constants);
  // A rack holds one kind of GPU.
  if (from.gpu->description != to.gpu->description) fabric.within_node = fabric.between_nodes;
  return link_among(fabric, gpus);
}

ClusterPlan::ClusterPlan(const Sources& sources, const Point& point)
    : sources_(sources),
      formats_(sources.setup.formats(point, sources.setup.llm(point))),
      speculation_(sources.setup.speculation(point)) {
  const Llm& llm = sources.setup.llm(point);
  const Layout shared = sources.setup.layout(point);
  const RolloutSettings rollouts = in_.rollouts.read(point);
  const Architecture architecture = in_.pools.read(point).architecture;
  if (architecture == Architecture::colocated) {
    add_pool(point, "replica", nullptr, shared, llm);
    if (rollouts.switches())
      tail_ = &add_pool(point, "tail", nullptr, rollouts.tail.over(shared), llm);
    return;
  }
  const Layout decoding = in_.pools.decode.layout.read(point).over(shared);
  if (architecture == Architecture::af) {
    add_ffn(point, add_pool(point, "decode", &in_.pools.decode, decoding, part_of(llm, false)));
  } else {
    add_pool(point, "decode", &in_.pools.decode, decoding, llm);
  }
  prefill_ = &add_pool(point, "prefill", &in_.pools.prefill,
                       in_.pools.prefill.layout.read(point).over(shared), llm);
  if (rollouts.switches()) infeasible_ = Infeasible::tail_layout;
}

Deployment ClusterPlan::deploy(const Point& point, const Llm& llm, const Quantization& formats,
                               const Gpu& gpu, const Layout& layout) {
  Deployment made = sources_.setup.deployment(point, llm, formats, gpu, layout);
  if (!infeasible_) infeasible_ = made.infeasible;
  const KernelTimings* timings = sources_.timings(point);
  if (timings != nullptr && timings->is_for(gpu) && !made.infeasible)
    made.measured =
        std::make_shared<MeasuredKernels>(*timings, llm, formats, made, speculation_.drafts() > 0);
  return made;
}

PoolPlan& ClusterPlan::add_pool(const Point& point, const char* name, const PoolParameters* own,
                                const Layout& layout, const Llm& llm) {
  PoolPlan& pool = *pools_.emplace_back(std::make_unique<PoolPlan>());
  pool.name = name;
  pool.own = own;
  pool.main =
      deploy(point, llm, formats_,
             own != nullptr ? sources_.gpu(point, own->gpu) : sources_.setup.gpu(point), layout);
  pool.role = {.prefills = own != &in_.pools.decode, .decodes = own != &in_.pools.prefill};
  pool.defaults = sources_.setup.defaults(point, pool.main, pool.role);
  pool.graph_tokens = sources_.setup.graph_tokens(point, pool.defaults);
  if (speculation_.drafts() == 0) return pool;
  pool.draft = add_draft(pool.main, sources_.setup.draft(point),
                         [&](const Llm& draft, const Quantization& formats, const Layout& over) {
                           return deploy(point, draft, formats, *pool.main.gpu, over);
                         });
  if (!infeasible_) infeasible_ = pool.draft->infeasible;
  return pool;
}

/// With experts, each GPU has its share of them and a copy of the other FFNs. Without, the GPUs are
/// tensor-parallel.
void ClusterPlan::add_ffn(const Point& point, PoolPlan& pool) {
  const Llm ffns = part_of(sources_.setup.llm(point), true);
  const PoolsSettings settings = in_.pools.read(point);
  const Count gpus = settings.ffn_gpus.value_or(pool.main.layout.gpus());
  Layout layout = pool.main.layout;
  Count experts = 0;
  for (const BlockGroup& group : summarize_llm(ffns).groups) {
    if (group.shape.experts > 0)
      experts = std::gcd(experts, group.shape.experts + layout.redundant_experts);
  }
  layout.tp = experts > 0 ? 1 : gpus;
  layout.attention_dp = gpus / layout.tp;
  layout.ep = experts > 0 ? settings.ffn_ep.value_or(std::gcd(experts, gpus)) : 1;
  pool.ffn = deploy(point, ffns, formats_, sources_.gpu(point, in_.pools.ffn), layout);
  if (layout.pp > 1 || pool.ffn->path.blocks == 0) infeasible_ = Infeasible::ffn_pool;
}

void ClusterPlan::cost_iterations(const Point& point, const std::vector<double>* fitted) {
  const SetupSources& setup = sources_.setup;
  const auto constants_on = [&](const PoolPlan& pool, const Gpu& gpu) {
    const bool is_fitted = fitted != nullptr && gpu.architecture == setup.gpu(point).architecture;
    return in_.engine.over_profile(
        point, constants_from(is_fitted ? *fitted : setup.constants(point, gpu)),
        pool.limits(point), pool.defaults);
  };
  const PoolsSettings settings = in_.pools.read(point);
  for (const std::unique_ptr<PoolPlan>& pool : pools_) {
    const Constants& constants = pool->constants = constants_on(*pool, *pool->main.gpu);
    pool->max_sequences = 0;
    if (infeasible_) continue;
    std::optional<Drafter> drafter;
    if (pool->draft) drafter = {{*pool->draft, constants}, speculation_};
    std::optional<FfnPool> ffn;
    if (pool->ffn) {
      const Constants own = constants_on(*pool, *pool->ffn->gpu);
      pool->ffn_memory = memory_budget(*pool->ffn, setup.memory(point, *pool->ffn), own);
      const auto link = [&](const Deployment& from, const Deployment& to, const Constants& stack) {
        Link usual = link_between(from, to, pool->gpus(), stack);
        usual.bandwidth = settings.af_link.value_or(usual.bandwidth);
        return usual;
      };
      ffn = {{*pool->ffn, own},
             real(settings.af_micro_batches),
             link(pool->main, *pool->ffn, constants),
             link(*pool->ffn, pool->main, own)};
    }
    pool->cost.emplace(
        ForwardPassCost(pool->main, constants),
        Batching{constants.batch_tokens, pool->graph_tokens, in_.kernels.two_batch_overlap(point)},
        std::move(drafter), ffn);
  }
  divide_memory(point);
}

void ClusterPlan::divide_memory(const Point& point) {
  for (const std::unique_ptr<PoolPlan>& pool : pools_) {
    MemorySettings settings = sources_.setup.memory(point, pool->main);
    settings.max_sequences = in_.engine.max_sequences(point, pool->limits(point), pool->defaults);
    const bool is_same =
        std::exchange(pool->max_sequences, settings.max_sequences) == settings.max_sequences;
    if (pool->main.layout.pp > 1) {
      const Count longest = read_load(point, sources_.trace(point)).pattern.contexts().second;
      settings.context = real(std::min(longest, context_limit(point)));
    } else if (is_same) {
      continue;
    }
    settings.graph_tokens = pool->graph_tokens;
    pool->memory = budget_for_batches(pool->main, settings, pool->constants);
  }
}

bool ClusterPlan::rules_out(const Point& point, Outcome& outcome) const {
  std::optional<Infeasible> infeasible = infeasible_;
  if (!infeasible && tail_ != nullptr && gpus(point) % tail_->gpus() != 0)
    infeasible = Infeasible::tail_layout;
  if (infeasible) {
    outcome.rule_out(*infeasible);
    return true;
  }
  return std::ranges::any_of(pools_, [&](const std::unique_ptr<PoolPlan>& pool) {
    return weights_overflow(pool->memory, outcome) ||
           (pool->ffn_memory && weights_overflow(*pool->ffn_memory, outcome)) ||
           lacks_room_for_context(point, *pool, outcome);
  });
}

/// A default that is too long is not held against a plan, since anyone would lower it.
bool ClusterPlan::lacks_room_for_context(const Point& point, const PoolPlan& pool,
                                         Outcome& outcome) const {
  if (pool.main.layout.engine != EngineName::vllm || !in_.setup.llm.limits_context(point))
    return false;
  const Count block_tokens = in_.engine.block_tokens(point, pool.defaults);
  if (pool.memory.paged(context_limit(point), block_tokens) <= pool.memory.cache) return false;
  outcome.rule_out(Infeasible::max_model_len,
                   {real(context_limit(point)), real(pool.memory.longest_context(block_tokens))});
  return true;
}

Count ClusterPlan::replicas(const Point& point, const PoolPlan& pool) const {
  const Count shared = in_.engine.replicas(point);
  if (&pool == tail_) return shared * decode().gpus() / pool.gpus();
  return pool.own != nullptr ? pool.own->replicas(point).value_or(shared) : shared;
}

Engine ClusterPlan::engine(const Point& point, const PoolPlan& pool) const {
  Engine engine =
      in_.engine.rules(point, pool.constants, pool.defaults, pool.role, pool.coupled_ranks());
  engine.max_tokens = pool.constants.batch_tokens * real(pool.main.layout.pp);
  engine.max_sequences = pool.max_sequences;
  engine.max_model_len = context_limit(point);
  engine.queue_order = in_.rounds.queue_order(point);
  // A pool that another prefills for has no prompts to find again.
  if (pool.role.prefills && pool.memory.state == 0) {
    engine.prefix_cache = in_.engine.prefix_cache(point);
    engine.session_kv = in_.rounds.session_kv(point, engine.prefix_cache);
    // A tail has the hosts of the replicas before it.
    const Count gpus = (&pool == tail_ ? decode() : pool).main.layout.gpus();
    if (engine.prefix_cache || engine.session_kv != SessionKv::recompute)
      engine.host = in_.engine.host_tier(point, pool.main, gpus, pool.memory);
  }
  return engine;
}

FleetSize ClusterPlan::size(const Point& point) const {
  return {replicas(point, decode()), prefill_ != nullptr ? replicas(point, *prefill_) : 0};
}

Count ClusterPlan::gpus(const FleetSize& size) const {
  return size[main_pool] * decode().gpus() +
         (prefill_ != nullptr ? size[prefill_pool] * prefill_->gpus() : 0);
}

/// Pools of one kind of GPU share nodes, and idle GPUs cost what the others do on average.
std::vector<ClusterPlan::Rent> ClusterPlan::rents(const Point& point, const FleetSize& size) const {
  struct Order {
    const Gpu* gpu = nullptr;
    Machine machine{};
    std::vector<Replicas> fleet{};
    Rent used{};
  };
  std::vector<Order> orders;
  const auto add = [&](Count count, const Deployment& part, const OwnGpuParameters* own) {
    auto order = std::ranges::find_if(
        orders, [&](const Order& one) { return one.gpu->description == part.gpu->description; });
    if (order == orders.end()) order = orders.insert(order, {part.gpu, part.fabric.machine});
    const Count gpus = part.layout.gpus() * count;
    order->fleet.push_back(replicas_of(part.fabric, count));
    order->used.gpus += gpus;
    order->used.per_hour += real(gpus) * (own != nullptr ? sources_.gpu_price(point, *own)
                                                         : sources_.setup.gpu_price(point));
  };
  add(size[main_pool], decode().main, decode().own != nullptr ? &decode().own->gpu : nullptr);
  if (const std::optional<Deployment>& ffn = decode().ffn) {
    add(size[main_pool], *ffn, &in_.pools.ffn);
    if (orders.size() == 1) share_racks(orders.front().fleet, orders.front().machine);
  }
  if (prefill_ != nullptr) add(size[prefill_pool], prefill_->main, &prefill_->own->gpu);

  std::vector<Rent> all;
  for (Order& order : orders) {
    const Count billed = billed_gpus(std::move(order.fleet), order.machine);
    all.push_back({billed, order.used.per_hour * (real(billed) / real(order.used.gpus))});
  }
  return all;
}

Count ClusterPlan::context_limit(const Point& point) const {
  return sources_.setup.context_limit(point);
}

}  // namespace isopleth::serving
