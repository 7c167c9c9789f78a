// An island's GPUs and network, what they cost, and the software on them.
#pragma once

#include <algorithm>

#include "models/machine/gpu_parameters.hpp"
#include "models/machine/profile.hpp"
#include "models/training/cost/setup.hpp"
#include "models/training/parameters/sites_file.hpp"
#include "models/training/parameters/stages.hpp"

namespace isopleth::training {

/// For each Gb/s and hour that a GPU's network has beyond its usual server's. An assumption: about
/// $4,000 for 400 Gb/s with its share of the switches, over four years.
inline constexpr Dollars usual_nic_price = 0.0003;

class HardwareParameters {
  ParameterGroup group_;

 public:
  GpuParameters gpu{
      group_, {setup_stage, island_stage, run_stage, layer_stage, network_stage}, {"gpu", "sites"}};

 private:
  Key<Count> gpus_per_island_ = group_.add_count(
      layer_stage, most_gpus,
      {.name = "gpus_per_island", .meaning = "GPUs on one fast network", .fallback = "8"});
  Key<double> nic_price_ = group_.add<double>(
      run_stage,
      {.name = "nic_price",
       .meaning = "Price of each Gb/s of nic_bandwidth above the usual server's, for an hour",
       .unit = "USD/h",
       .minimum = 0,
       .maximum = 1e6,
       .otherwise = "0.0003, or 0 where you give the GPU's price",
       .follows = {"gpu_price", "sites"},
       .is_circumstance = true});

 public:
  SourceKey<ProfileOverDefault> profile = group_.add_source<ProfileOverDefault>(
      setup_stage, profile_reader(group_.spec),
      {.name = "profile",
       .meaning = "Constants of the software stack: a built-in profile or a path",
       .fallback = "default"});

  Key<Framework> framework = group_.add<Framework>(
      setup_stage, {.name = "framework",
                    .meaning = "The software that runs the plan, with its limits and defaults",
                    .choices = framework_names.list(),
                    .otherwise = "none in particular"});

  explicit HardwareParameters(ModelSpec& spec) : group_{spec, "Hardware"} {}

  /// Of one of the equal islands, at the datasheet's bandwidths.
  [[nodiscard]] Fabric ideal_fabric(const Point& point, const Gpu& on) const {
    return gpu.fabric(point, on, point[gpus_per_island_]);
  }

  /// The same, as the software attains it.
  [[nodiscard]] Fabric fabric(const Point& point, const Setup& setup) const {
    const Constants& constants = setup.constants;
    return attained(ideal_fabric(point, *setup.gpu),
                    {constants.scale_up_efficiency, constants.scale_up_latency_us * microsecond},
                    {constants.nic_efficiency, constants.nic_latency_us * microsecond});
  }

  [[nodiscard]] Fabric fabric(const Point& point, const Setup& setup, const Site& site) const {
    Fabric own = fabric(point, setup);
    own.gpus = site.gpus;
    return own;
  }

  /// What the driver offers.
  [[nodiscard]] Bytes capacity(const Point& point, const Gpu& on) const {
    const std::optional<Bytes> memory = gpu.read(point).memory;
    return memory ? on.usable_part(*memory) : on.usable_memory;
  }

  /// With the network that the GPU has beyond its usual server's.
  [[nodiscard]] Dollars gpu_hour_price(const Point& point, const Gpu& on, const Fabric& fabric,
                                       bool is_site) const {
    const Dollars price = gpu.price(point, on);
    const std::optional<double> nic = gpu.read(point).nic_gbit_per_s;
    if (!nic || fabric.gpus <= fabric.gpus_per_node) return price;
    const double beyond_usual = *nic - on.nic_bandwidth / gigabit_per_second;
    return price + std::max(0.0, beyond_usual) * nic_price(point, is_site);
  }

  void check_with_sites(const Point& point) const {
    refuse_with_sites(group_.spec, point, gpu.source);
    refuse_with_sites(group_.spec, point, gpus_per_island_);
  }

  void explain(Explanation& result, const Point& point, const Gpu& on, const Fabric& island) const {
    const std::optional<double> nic = gpu.read(point).nic_gbit_per_s;
    gpu.explain(result, point, on);
    if (nic) result.follow(nic_price_, nic_price(point, false));
    if (island.nodes() == 1) gpu.explain_one_node(result, "an island is one node");
    if (island.nodes() <= island.machine.pod())
      gpu.explain_one_pod(result, "an island fits one pod");
    if (!island.machine.is_rack()) gpu.explain_no_racks(result);
    note_placement(result, island, "An island");
    note_rent(result, island);
    result.moot_if(nic.value_or(0) * gigabit_per_second <= on.nic_bandwidth,
                   "nic_bandwidth is not above the usual server's", nic_price_);
  }

  void explain_with_sites(Explanation& result) const {
    gpu.supersede(result);
    result.supersede(gpus_per_island_);
  }

  static void note_gpu(Explanation& result, const Setup& setup) {
    result.caveat_if(
        !setup.gpu_is_profiled, "architecture",
        "The profile has no [architecture.{}], so this GPU's speed is an extrapolation.",
        setup.gpu->architecture);
  }

 private:
  static void note_rent(Explanation& result, const Fabric& island) {
    const Machine& machine = island.machine;
    const Count rented = gpus_to_rent(island);
    if (!machine.is_rack()) {
      result.note_if(rented > island.gpus,
                     "The last node is only partly used, and is billed whole.");
      return;
    }
    const Count whole = island.nodes() * machine.gpus_per_node;
    result.note_if(rented < whole,
                   "An island is billed for {} GPUs, by the server; whole_racks=true bills {}.",
                   rented, whole);
    result.note_if(rented == whole && rented > island.gpus,
                   "An island is billed for {} GPUs, of which it uses {}.", rented, island.gpus);
  }

  /// A price that the user gives for a GPU is taken to cover the network that they describe.
  [[nodiscard]] Dollars nic_price(const Point& point, bool is_site) const {
    return point.value_or(nic_price_, gpu.read(point).price || is_site ? 0 : usual_nic_price);
  }
};

}  // namespace isopleth::training
