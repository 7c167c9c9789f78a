// The islands, the links between them, and who sends to whom.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "models/core/text.hpp"
#include "models/llm/llm.hpp"
#include "models/training/cost/topologies.hpp"
#include "models/training/parameters/sites_file.hpp"
#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

/// A figure that a sites file may also hold. One that the user gives wins over the file's, and the
/// file's over the default.
struct SiteFigure {
  double value = 0;
  bool is_given = false;

  [[nodiscard]] double unless(const std::optional<double>& in_file) const {
    return is_given ? value : in_file.value_or(value);
  }
};

struct WanSettings {
  Count islands = 1, wan_pp = 1;
  SiteFigure gbit_per_s, round_trip_ms;
  std::optional<Count> streams;
  Topology topology = Topology::ring;
  Count gossip_peers = 1;
  std::optional<Count> group_size;
  SiteFigure link_price, egress_price;
};

class WideAreaParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<double> add_price(const char* name, const char* unit, const char* meaning,
                                      const char* fallback) const {
    return group_.add<double>(run_stage, {.name = name,
                                          .meaning = meaning,
                                          .unit = unit,
                                          .minimum = 0,
                                          .maximum = 1e6,
                                          .fallback = fallback,
                                          .is_circumstance = true});
  }

  Key<Count> islands_ = group_.add_count(
      step_stage, most_gpus, {.name = "islands", .meaning = "Equal islands", .fallback = "1"});
  Key<Count> wan_pp_ =
      group_.add_count(layer_stage, most_layers,
                       {.name = "wan_pp",
                        .meaning = "Islands that one pipeline runs through; 1 gives each a replica",
                        .fallback = "1"});

 public:
  SourceKey<SiteFile> sites = group_.add_source<SiteFile>(
      setup_stage, load_sites,
      {.name = "sites",
       .meaning = "The path of a file of unequal islands and their links",
       .otherwise = "equal islands"});

  SourceKey<std::string> use_sites = group_.add_source<std::string>(
      step_stage,
      [](const std::string& names, const auto& /*folder*/, auto& /*files*/) { return names; },
      {.name = "use_sites",
       .meaning = "The sites to use, such as iowa+frankfurt",
       .otherwise = "all"});

 private:
  Key<double> wan_bandwidth_ =
      group_.add<double>(run_stage, {.name = "wan_bandwidth",
                                     .meaning = "Per island, each way, shared by its GPUs",
                                     .unit = "Gb/s",
                                     .minimum = 1e-6,
                                     .maximum = 1e12,
                                     .fallback = "10 Gb/s"});
  // The DT-FM authors measured 49 ms from Oregon to Ohio, the median among their US regions.
  Key<double> wan_round_trip_ = group_.add<double>(run_stage, {.name = "wan_round_trip",
                                                               .meaning = "Between any two islands",
                                                               .unit = "ms",
                                                               .minimum = 0,
                                                               .maximum = 1e9,
                                                               .fallback = "50 ms",
                                                               .is_circumstance = true});
  Key<Count> wan_streams_ = group_.add_count(run_stage, 1e9,
                                             {.name = "wan_streams",
                                              .meaning = "Parallel TCP streams between two islands",
                                              .otherwise = "enough to fill the link"});
  Key<Topology> topology_ =
      group_.add<Topology>(run_stage, {.name = "topology",
                                       .meaning = "How replicas exchange updates",
                                       .choices = topology_names.list(),
                                       .fallback = "ring"});
  Key<Count> gossip_peers_ = group_.add_count(
      run_stage, most_gpus,
      {.name = "gossip_peers",
       .meaning = "Replicas that each sends to in a round of gossip, if there are so many",
       .fallback = "1"});
  Key<Count> group_size_ = group_.add_count(
      run_stage, most_gpus,
      {.name = "group_size",
       .meaning = "Replicas in each group of a hierarchy, if there are so many",
       .otherwise = "the sites' regions, or the divisor nearest below the square root",
       .follows = {"islands", "wan_pp", "sites", "topology"}});
  // AWS Direct Connect's list prices: $22.50 an hour for a port of 100 Gb/s, and $0.02 a GB.
  Key<double> wan_price_ =
      add_price("wan_price", "USD/h", "Price of one Gb/s at one island for an hour", "0.225");
  Key<double> egress_price_ =
      add_price("egress_price", "USD/GB", "Price of each GB that leaves an island", "0.02");

 public:
  explicit WideAreaParameters(ModelSpec& spec) : group_{spec, "Wide area"} {}

  [[nodiscard, gnu::always_inline]] WanSettings read(const Point& point) const {
    const auto figure = [&](Key<double> key) { return SiteFigure{point[key], point.given(key)}; };
    return {.islands = point[islands_],
            .wan_pp = point[wan_pp_],
            .gbit_per_s = figure(wan_bandwidth_),
            .round_trip_ms = figure(wan_round_trip_),
            .streams = point.find(wan_streams_),
            .topology = point[topology_],
            .gossip_peers = point[gossip_peers_],
            .group_size = point.find(group_size_),
            .link_price = figure(wan_price_),
            .egress_price = figure(egress_price_)};
  }

  void check_without_sites(const Point& point) const {
    if (point.has(use_sites)) throw InputError("use_sites picks from a sites file; give sites too");
  }

  void check_with_sites(const Point& point) const {
    refuse_with_sites(group_.spec, point, islands_);
    if (point[wan_pp_] > 1)
      throw InputError(
          "wan_pp does not go with sites: a pipeline can only run through equal islands");
  }

  void check_links(const Point& point, const SiteFile& file,
                   const std::vector<std::size_t>& used) const {
    for (const std::size_t from : used) {
      for (const std::size_t to : used) {
        const BytesPerSecond bandwidth = std::min(
            {file.sites[from].uplink, file.sites[to].uplink, file.link(from, to).bandwidth});
        if (from == to || std::isfinite(bandwidth) || point.given(wan_bandwidth_)) continue;
        throw InputError(
            "there is no bandwidth between the sites {} and {}; give them a wan_bandwidth or a "
            "[[link]]",
            file.sites[from].name, file.sites[to].name);
      }
    }
  }

  void explain(Explanation& result, const Point& point, Count islands, Count replicas) const {
    result.moot_if(islands == 1, "there is one island", wan_bandwidth_, wan_round_trip_,
                   wan_streams_, wan_price_, egress_price_);
    result.moot_if(replicas == 1, "there is one replica", topology_, gossip_peers_, group_size_);
    if (replicas == 1) return;
    const Topology topology = point[topology_];
    const bool has_sites = point.has(sites);
    result.moot_if(!has_sites && point[wan_round_trip_] == 0, "wan_round_trip is 0", wan_streams_);
    result.moot_if(topology != Topology::gossip, "topology is not gossip", gossip_peers_);
    result.moot_if(topology != Topology::hierarchical, "topology is not hierarchical", group_size_);
    if (topology == Topology::hierarchical && !has_sites)
      result.follow(group_size_, usual_group(replicas));
  }

  void explain_with_sites(Explanation& result) const {
    result.supersede(islands_, wan_bandwidth_, wan_round_trip_, wan_price_, egress_price_);
    result.note_if(
        true,
        "Each site takes the fastest layout that fits. Where its share of the batch does not "
        "divide among its pipelines, some idle in the last round. A price or round trip that "
        "the sites file leaves out is the default.");
  }

  static void note_links(Explanation& result, const SiteFile& file,
                         const std::vector<std::size_t>& used) {
    std::vector<std::string> unlinked;
    for (const std::size_t site : used) {
      for (const std::size_t other : used) {
        if (site < other && !file.has_link(site, other))
          unlinked.push_back(file.sites[site].name + " and " + file.sites[other].name);
      }
    }
    result.note_if(!file.links.empty() && !unlinked.empty(),
                   "No link is given between {}, so only their uplinks limit them.",
                   join(unlinked, ", or between "));
  }
};

}  // namespace isopleth::training
