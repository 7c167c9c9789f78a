#include "models/serving/deploy/launch/hosts.hpp"

#include <algorithm>
#include <functional>

namespace isopleth::serving::launch {

Count hosts_spanned(const Layout& layout, Count gpus_per_host) {
  const Count rank = layout.tp * layout.pp;
  Count each = std::min(gpus_per_host, layout.gpus());
  while (layout.gpus() % each != 0 || (each % rank != 0 && rank % each != 0)) --each;
  return layout.gpus() / each;
}

std::vector<Placed> Hosts::of(const Pool& pool) const {
  std::vector<Placed> own;
  std::ranges::copy_if(replicas, std::back_inserter(own),
                       [&](const Placed& one) { return one.pool == &pool; });
  return own;
}

Hosts place_on_hosts(const Job& job) {
  // SGLang takes several ports at a fixed distance from its own.
  constexpr Count first_port = 8100;
  constexpr Count ports_per_gpu = 10;
  std::vector<const Pool*> pools;
  pools.reserve(job.pools.size());
  for (const Pool& pool : job.pools) pools.push_back(&pool);
  std::ranges::stable_sort(pools, std::greater(),
                           [](const Pool* pool) { return pool->layout.gpus(); });

  Hosts hosts;
  std::vector<Count> taken;
  for (const Pool* pool : pools) {
    const Count room = pool->machine.server();
    const Count gpus = pool->hosts > 1 ? room : pool->layout.gpus();
    std::size_t host = pool->hosts > 1 ? taken.size() : 0;
    for (Count replica = 0; replica < pool->replicas; ++replica) {
      while (host < taken.size() &&
             (hosts.gpus[host]->description != pool->gpu->description || taken[host] + gpus > room))
        ++host;
      const std::size_t end = host + static_cast<std::size_t>(pool->hosts);
      taken.resize(std::max(taken.size(), end));
      hosts.gpus.resize(taken.size(), pool->gpu);
      hosts.replicas.push_back(
          {pool, static_cast<Count>(host), taken[host],
           job.has_router() ? first_port + ports_per_gpu * taken[host] : front_port});
      for (std::size_t i = host; i < end; ++i) taken[i] += gpus;
    }
  }
  return hosts;
}

}  // namespace isopleth::serving::launch
