#include "models/training/plan/wide_area.hpp"

#include <algorithm>
#include <cmath>

#include "models/training/cost/layer_work.hpp"

namespace isopleth::training {

namespace {

/// What a site pays for when the file gives it only links.
BytesPerSecond fastest_link(const IslandPlan& from, const Fleet& fleet) {
  BytesPerSecond fastest = 0;
  for (const IslandPlan& to : fleet.plans()) {
    if (&to != &from)
      fastest = std::max(
          fastest,
          std::min(fleet.sites()->link(from.site_index, to.site_index).bandwidth, to.site->uplink));
  }
  return fastest;
}

}  // namespace

bool WideArea::read(const Point& point, const Fleet& fleet) {
  const Constants& constants = fleet.setup().constants;
  const Count replicas = fleet.replicas();
  is_unused = replicas == 1 && fleet.plans().front().islands == 1;
  if (is_unused) {
    shape.islands = 1;
    return true;
  }
  const WanSettings settings = in_.wide_area.read(point);
  shape = {.topology = settings.topology,
           .islands = replicas,
           .peers = std::min(settings.gossip_peers, replicas - 1)};
  set_sync(in_.sync.read(point), fleet);
  efficiency = constants.wan_efficiency;
  stream_window = constants.stream_window_mbit * (1e6 / 8);
  if (shape.topology == Topology::hierarchical && replicas > 1) {
    shape.group =
        settings.group_size ? std::min(*settings.group_size, replicas) : usual_group(replicas);
    if (fleet.sites() == nullptr && replicas % shape.group != 0) return false;
  }

  if (fleet.sites() != nullptr) {
    connect_sites(point, fleet);
  } else {
    sites.reset();
    uplink = efficiency * settings.gbit_per_s.value * gigabit_per_second;
    link = usable(unspecified_link, settings);
    totals = totals_of(shape);
  }
  return true;
}

/// One TCP stream carries a window in each round trip, so long links need many.
inline Link WideArea::usable(Link raw, const WanSettings& settings) const {
  if (settings.round_trip_ms.is_given || std::isnan(raw.latency))
    raw.latency = settings.round_trip_ms.value * (millisecond / 2);
  raw.bandwidth = settings.gbit_per_s.is_given ? unbounded : efficiency * raw.bandwidth;
  if (settings.streams && raw.latency > 0) {
    raw.bandwidth =
        std::min(raw.bandwidth, real(*settings.streams) * stream_window / (2 * raw.latency));
  }
  return raw;
}

void WideArea::connect_sites(const Point& point, const Fleet& fleet) {
  const WanSettings settings = in_.wide_area.read(point);
  WanGraph graph;
  std::vector<std::string> regions;
  rented_.clear();
  for (const IslandPlan& from : fleet.plans()) {
    graph.names.push_back(from.site->name);
    const bool is_replaced = settings.gbit_per_s.is_given;
    const BytesPerSecond own =
        is_replaced ? settings.gbit_per_s.value * gigabit_per_second : from.site->uplink;
    graph.uplinks.push_back(efficiency * own);
    rented_.push_back(std::isfinite(own) ? own : fastest_link(from, fleet));
    std::vector<Link>& row = graph.links.emplace_back();
    for (const IslandPlan& to : fleet.plans())
      row.push_back(usable(fleet.sites()->link(from.site_index, to.site_index), settings));
    if (!from.site->region.empty() && !settings.group_size) regions.push_back(from.site->region);
  }
  sites = order_sites(graph, regions, shape, payload / real(fragments));
}

Count WideArea::steps_apart() const {
  // In gossip, what one replica knows reaches peers + 1 times as many with each exchange.
  Count exchanges = 1;
  if (shape.topology == Topology::gossip) {
    const Count spread = shape.peers + 1;
    for (Count reached = spread; reached < shape.islands; reached *= spread) ++exchanges;
  }
  return inner_steps * exchanges + overlap_steps;
}

std::string WideArea::limit() const {
  const Bytes message = payload / real(fragments);
  if (sites) return sites->limit(message);
  if (2 * totals.phases * link.latency > exchange_time(message)) return "the round trip";
  if (totals.pair / link.bandwidth > totals.uplink / uplink) return "the TCP streams";
  if (shape.topology == Topology::star) return "the hub's uplink";
  return shape.topology == Topology::tree ? "the root's uplink" : "each island's uplink";
}

WanUse WideArea::use_by(std::size_t index, const IslandPlan& plan) const {
  const Bytes averaged = payload / real(inner_steps);
  if (!sites) {
    const double stages = real(plan.layout.wan_pp);
    WanUse use{.rented = real(plan.islands) * uplink / efficiency,
               .sent_each_step = totals.sent * averaged};
    if (stages > 1) {
      // The payload is the heaviest island's part, and the others send theirs too.
      use.sent_each_step *= plan.updated_parameters / plan.island_parameters;
      const double crossings = 2 * (real(plan.strategy.chunks) * stages - 1);
      use.sent_each_step += real(shape.islands) * plan.micro_batches * crossings *
                            island_send(plan.setup, plan.layout);
    }
    return use;
  }

  return {.rented = rented_[index], .sent_each_step = sites->sent_by(index) * averaged};
}

SiteNetwork WideArea::spelled_out() const {
  if (sites) return *sites;
  const auto islands = static_cast<std::size_t>(shape.islands);
  SiteNetwork network{.graph = {.uplinks = std::vector(islands, uplink),
                                .links = std::vector(islands, std::vector(islands, link))},
                      .sites = std::vector<std::size_t>(islands, 0),
                      .phases = phases_of(shape)};
  for (std::size_t i = 0; i < islands; ++i)
    network.graph.names.push_back("island " + std::to_string(i));
  return network;
}

}  // namespace isopleth::training
