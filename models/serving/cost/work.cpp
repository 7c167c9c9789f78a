#include "models/serving/cost/work.hpp"

#include <algorithm>
#include <cmath>

namespace isopleth::serving {
namespace {

/// The share of the experts that some token chooses. Evenly it is 1 - (1 - k/E)^T; with popularity
/// drawn from a gamma distribution, later tokens find fewer new ones.
double share_touched(double chosen, double tokens, double skew) {
  if (chosen >= 1) return 1;
  const double later = -std::max(0.0, tokens - 1) * std::log1p(-chosen);
  const double variance = skew * skew;
  return 1 -
         (1 - chosen) * std::exp(variance > 0 ? -std::log1p(variance * later) / variance : -later);
}

/// Small collectives double their reach in each round: first inside a node, then across nodes.
Exchange collectives(double count, Count ranks, const Fabric& fabric) {
  const double across = std::log2(real(nodes_spanned(fabric, {ranks})));
  const double within = std::log2(real(ranks)) - across;
  return {.count = count,
          .messages = within + across,
          .latency = within * fabric.within_node.latency + across * fabric.between_nodes.latency};
}

Fabric without_latency(Fabric fabric) {
  fabric.within_node.latency = 0;
  fabric.between_nodes.latency = 0;
  fabric.all_to_all.latency = 0;
  return fabric;
}

/// One all-reduce after each block.
Exchange tensor_exchange(const Fabric& fabric, const Deployment& deployment) {
  const Count tp = deployment.layout.tp;
  if (tp == 1) return {};
  const Bytes payload = deployment.hidden * bytes_per_activation;
  Exchange exchange = collectives(deployment.path.blocks, tp, fabric);
  exchange.bytes = 2 * payload * real(tp - 1) / real(tp);
  exchange.transfer = all_reduce(payload, reducing_ring(without_latency(fabric), {tp}));
  return exchange;
}

/// Four-bit values have an 8-bit scale for each 16.
Bytes bytes_as_input(NumberFormat arithmetic) {
  if (arithmetic >= NumberFormat::mxfp4) return 9. / 16;
  return arithmetic >= NumberFormat::fp8 ? 1 : bytes_per_activation;
}

/// Where ranks have different tokens, each token goes to every GPU that has a part of one of its
/// experts, and comes back. With one rank, all GPUs have every token already.
Exchange expert_exchange(const Fabric& fabric, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  if (deployment.coupled_ranks() == 1) return {};
  const double gpus = real(layout.stage_gpus());
  const double reached =
      gpus * (1 - std::pow(1 - 1 / real(layout.ep), real(deployment.path.experts_per_token)));
  // Tokens go out in the format that the experts compute in, and return at 16 bits.
  const Bytes each = (bytes_as_input(deployment.arithmetic) + bytes_per_activation) / 2;
  const Bytes payload = deployment.path.routed_values * each / real(layout.tp);
  Exchange exchange = collectives(2 * deployment.path.expert_blocks, layout.stage_gpus(), fabric);
  exchange.bytes = payload * reached * (gpus - 1) / gpus;
  exchange.transfer =
      all_to_all(payload, std::llround(reached), without_latency(fabric), {layout.stage_gpus()});
  const double nodes = real(nodes_spanned(fabric, {layout.stage_gpus()}));
  // The timed latency takes the place of the rounds within a node.
  if (fabric.all_to_all.latency > 0)
    exchange.latency = fabric.all_to_all.latency + std::log2(nodes) * fabric.between_nodes.latency;
  exchange.is_direct = fabric.all_to_all.latency > 0 || nodes > 1;
  if (nodes > 1) {
    const double copies = reached / nodes * nodes_crossed(fabric, {layout.stage_gpus()});
    exchange.unforwarded =
        std::max(exchange.transfer, payload * copies / fabric.between_nodes.bandwidth);
  }
  return exchange;
}

Exchange stage_exchange(const Fabric& fabric, const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  if (layout.pp == 1) return {};
  const Link link = link_along(fabric, {layout.pp, layout.stage_gpus()});
  const Bytes payload =
      deployment.residual_streams * deployment.hidden * bytes_per_activation / real(layout.tp);
  return {real(layout.pp - 1), 1, link.latency, payload, payload / link.bandwidth};
}

}  // namespace

ExpertWork expert_work(const Deployment& deployment, double tokens, const Routing& routing) {
  if (!deployment.has_experts()) return {};
  const double groups = real(deployment.layout.ep);
  const double in_group = real(deployment.path.experts) / groups;
  const double chosen = real(deployment.path.experts_per_token) / real(deployment.path.experts);
  const double touched = share_touched(chosen, tokens, routing.skew);
  const auto busiest = [&](double relative_variance) {
    return std::min(
        groups, 1 + routing.busiest * std::sqrt(relative_variance * (1 - 1 / groups) / in_group));
  };

  const double skew = routing.skew * routing.unbalanced;
  const double load = chosen * busiest(skew * skew + (1 - chosen) / (tokens * chosen));
  const double rows_each = tokens * load + routing.padding;
  Kernel kernel = products(deployment.path.routed, rows_each);
  kernel.bytes *= std::min(1.0, touched * busiest((1 - touched) / touched));
  return {kernel, rows_each * in_group};
}

Exchanges exchanges_on(const Fabric& fabric, const Deployment& deployment) {
  return {tensor_exchange(fabric, deployment), expert_exchange(fabric, deployment),
          stage_exchange(fabric, deployment)};
}

}  // namespace isopleth::serving
