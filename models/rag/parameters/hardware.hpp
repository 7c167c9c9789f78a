// The GPUs and CPUs of a pipeline, and what they cost.
#pragma once

#include "models/machine/profile.hpp"
#include "models/rag/parameters/borrowed.hpp"

namespace isopleth::rag {

struct Hardware {
  Count gpus = 1, cpus = 1;
  double cpu_memory_gb = 0;
  /// For each core.
  BytesPerSecond cpu_bandwidth = 0;
  /// For an hour: of a core, and of a GB.
  Dollars cpu_price = 0, cpu_memory_price = 0;
};

class HardwareParameters {
  ParameterGroup group_;

 public:
  BorrowedParameters borrowed{group_,
                              {"gpu", "gpu_memory", "gpu_price", "engine", "gpu_memory_utilization",
                               "gpus_per_node", "whole_racks"}};

 private:
  Key<Count> gpus_ = group_.add_count(
      plan_stage, most_gpus, {.name = "gpus", .meaning = "GPUs for all stages", .fallback = "8"});
  Key<Count> cpus_ = group_.add_count(
      plan_stage, most_items, {.name = "cpus", .meaning = "Cores for searching", .fallback = "32"});
  Key<double> cpu_memory_ = group_.add<double>(plan_stage, {.name = "cpu_memory",
                                                            .meaning = "Memory for the index",
                                                            .unit = "GB",
                                                            .minimum = 1e-6,
                                                            .fallback = "512 GB"});
  Key<double> cpu_bandwidth_ = group_.add<double>(
      plan_stage, {.name = "cpu_bandwidth",
                   .meaning = "Of that memory, for each core when all are reading",
                   .unit = "GB/s",
                   .minimum = 1e-6,
                   .fallback = "6 GB/s"});
  Key<double> cpu_price_ =
      group_.add<double>(price_stage, {.name = "cpu_price",
                                       .meaning = "Price of one core for an hour",
                                       .unit = "USD/h",
                                       .minimum = 0,
                                       .maximum = 1e6,
                                       .fallback = "0.04",
                                       .is_circumstance = true});
  Key<double> cpu_memory_price_ = group_.add<double>(
      price_stage, {.name = "cpu_memory_price",
                    .meaning = "Price of each GB that the index takes, for an hour",
                    .unit = "USD/h",
                    .minimum = 0,
                    .maximum = 1e6,
                    .fallback = "0.005",
                    .is_circumstance = true});

 public:
  SourceKey<ProfileOverDefault> profile = group_.add_source<ProfileOverDefault>(
      plan_stage, profile_reader(group_.spec),
      {.name = "profile",
       .meaning = "Constants of search and the small models: a built-in profile or a path",
       .fallback = "default"});
  BorrowedParameters borrowed_profile{group_, {"profile"}, "serving_"};

  explicit HardwareParameters(ModelSpec& spec) : group_{spec, "Hardware"} {}

  [[nodiscard]] Hardware read(const Point& point) const {
    return {.gpus = point[gpus_],
            .cpus = point[cpus_],
            .cpu_memory_gb = point[cpu_memory_],
            .cpu_bandwidth = point[cpu_bandwidth_] * gigabyte,
            .cpu_price = point[cpu_price_],
            .cpu_memory_price = point[cpu_memory_price_]};
  }
};

}  // namespace isopleth::rag
