// The parameters with which a model lets users name a GPU, override its file and house it.
#pragma once

#include <optional>

#include "models/core/parameter_group.hpp"
#include "models/machine/gpu.hpp"
#include "models/machine/placement.hpp"

namespace isopleth {

/// The stage of the model that first reads each.
struct GpuStages {
  int gpu, memory, price, network;
  int nic_bandwidth = network;
};

/// What the user gives in place of the figures in a GPU's file.
struct GpuOverrides {
  std::optional<Bytes> memory;
  std::optional<Dollars> price;
  std::optional<double> nic_gbit_per_s;
};

class GpuParameters {
  ParameterGroup group_;
  GpuStages stages_;
  std::vector<std::string> sources_;

  [[nodiscard]] std::vector<std::string> sources_and(const char* other) const {
    std::vector<std::string> names = sources_;
    names.emplace_back(other);
    return names;
  }

 public:
  SourceKey<Gpu> source =
      group_.add_source<Gpu>(stages_.gpu, load_gpu,
                             {.name = "gpu",
                              .meaning = "A built-in GPU or the path of a GPU file",
                              .fallback = "h100-sxm"});

 private:
  Key<double> gpu_memory_ = group_.add<double>(stages_.memory, {.name = "gpu_memory",
                                                                .meaning = "Memory of one GPU",
                                                                .unit = "GB",
                                                                .minimum = 1e-3,
                                                                .maximum = 1e9,
                                                                .otherwise = "the GPU's",
                                                                .follows = sources_});
  Key<double> gpu_price_ =
      group_.add<double>(stages_.price, {.name = "gpu_price",
                                         .meaning = "Price of one GPU for an hour",
                                         .unit = "USD/h",
                                         .minimum = 0,
                                         .maximum = 1e6,
                                         .otherwise = "the catalogue's assumption for the GPU",
                                         .follows = sources_,
                                         .is_circumstance = true});
  Key<Count> gpus_per_node_ =
      group_.add_count(stages_.network, largest_node,
                       {.name = "gpus_per_node",
                        .meaning = "GPUs joined by NVLink or its like: a server's, or a rack's",
                        .otherwise = "those of the GPU's usual machine",
                        .follows = sources_});
  Key<bool> whole_racks_ = group_.add<bool>(
      stages_.network,
      {.name = "whole_racks",
       .meaning = "Whether a rack is billed whole, or only for the servers that are used",
       .otherwise = "false"});
  Key<double> nic_bandwidth_ =
      group_.add<double>(stages_.nic_bandwidth, {.name = "nic_bandwidth",
                                                 .meaning = "Between nodes, per GPU, each way",
                                                 .unit = "Gb/s",
                                                 .minimum = 1e-6,
                                                 .otherwise = "that of the GPU's usual server",
                                                 .follows = sources_});
  Key<Count> nodes_per_pod_ =
      group_.add_count(stages_.network, largest_node,
                       {.name = "nodes_per_pod",
                        .meaning = "Nodes that reach each other without crossing the spine",
                        .otherwise = "32 servers or 8 racks",
                        .follows = sources_and("gpus_per_node")});
  Key<double> oversubscription_ = group_.add<double>(
      stages_.network,
      {.name = "oversubscription",
       .meaning = "What a pod's network cards can send, over what its links to the spine carry",
       .minimum = 1,
       .maximum = 1e6,
       .otherwise = "1"});

 public:
  /// `sources` are the parameters that can bring a GPU file with them.
  GpuParameters(ParameterGroup group, GpuStages stages, std::vector<std::string> sources)
      : group_(std::move(group)), stages_(stages), sources_(std::move(sources)) {}

  [[nodiscard, gnu::always_inline]] GpuOverrides read(const Point& point) const {
    return {.memory = point.has(gpu_memory_) ? std::optional(point[gpu_memory_] * gigabyte)
                                             : std::nullopt,
            .price = point.find(gpu_price_),
            .nic_gbit_per_s = point.find(nic_bandwidth_)};
  }

  [[nodiscard]] Dollars price(const Point& point, const Gpu& gpu) const {
    return point.value_or(gpu_price_, gpu.price_per_hour);
  }

  [[nodiscard]] Machine machine(const Point& point, const Gpu& gpu) const {
    const Machine& usual = gpu.machine;
    return {.gpus_per_node = point.value_or(gpus_per_node_, usual.gpus_per_node),
            .gpus_per_server = usual.gpus_per_server,
            .nodes_per_pod = point.value_or(nodes_per_pod_, usual.nodes_per_pod),
            .oversubscription = point.value_or(oversubscription_, usual.oversubscription),
            .whole_racks = point.value_or(whole_racks_, usual.whole_racks)};
  }

  /// At the datasheet's bandwidths, and yet to be placed.
  [[nodiscard]] Fabric fabric(const Point& point, const Gpu& gpu, Count gpus) const {
    const Machine housing = machine(point, gpu);
    return {.gpus = gpus,
            .gpus_per_node = housing.gpus_per_node,
            .mesh_links = gpu.mesh_links,
            .within_node = {gpu.scale_up_bandwidth},
            .between_nodes = {point.has(nic_bandwidth_) ? point[nic_bandwidth_] * gigabit_per_second
                                                        : gpu.nic_bandwidth},
            .bridge = gpu.bridge_bandwidth,
            .all_to_all = {gpu.kernels.all_to_all, gpu.all_to_all_latency},
            .machine = housing};
  }

  void explain(Explanation& result, const Point& point, const Gpu& gpu) const {
    const Machine housing = machine(point, gpu);
    result.follow(gpu_memory_, round_coordinate(gpu.memory / gigabyte));
    result.follow(gpu_price_, gpu.price_per_hour);
    result.follow(gpus_per_node_, housing.gpus_per_node);
    result.follow(nic_bandwidth_, gpu.nic_bandwidth / gigabit_per_second);
    result.follow(whole_racks_, housing.whole_racks);
    result.follow(oversubscription_, housing.oversubscription);
    result.follow(nodes_per_pod_, housing.pod());
    result.moot_if(housing.oversubscription == 1, "oversubscription is 1", nodes_per_pod_);
  }

  void explain_one_node(Explanation& result, const char* because) const {
    result.moot_if(true, because, nic_bandwidth_);
  }

  void explain_one_pod(Explanation& result, const char* because) const {
    result.moot_if(true, because, oversubscription_);
  }

  void explain_no_racks(Explanation& result) const {
    result.moot_if(true, "a node is one server", whole_racks_);
  }

  void explain_unused(Explanation& result, const char* because) const {
    result.moot_if(true, because, source, gpu_memory_, gpu_price_);
  }

  /// Where another file names the GPUs.
  void supersede(Explanation& result) const { result.supersede(source); }
};

}  // namespace isopleth
