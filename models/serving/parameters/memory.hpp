// The engine that loads the LLM, and how it divides a GPU's memory.
#pragma once

#include <cmath>

#include "models/core/error.hpp"
#include "models/serving/cost/memory.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

class MemoryParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<double> add_size(const char* name, const char* meaning, double minimum,
                                     const char* otherwise) const {
    return group_.add<double>(setup_stage, {.name = name,
                                            .meaning = meaning,
                                            .unit = "GB",
                                            .minimum = minimum,
                                            .maximum = 1e9,
                                            .otherwise = otherwise,
                                            .follows = {"gpu", "gpu_memory", "profile", "engine",
                                                        "gpu_memory_utilization"}});
  }

  Key<EngineName> engine_ = group_.add<EngineName>(
      setup_stage, {.name = "engine",
                    .meaning = "The inference engine: what it loads, and how it sizes its cache",
                    .choices = engine_names.list(),
                    .otherwise = "what all three load, with vLLM's shares of memory"});
  Key<double> gpu_memory_utilization_ = group_.add<double>(
      setup_stage,
      {.name = "gpu_memory_utilization",
       .meaning = "The engine's share of memory: in SGLang mem_fraction_static, and in "
                  "TensorRT-LLM free_gpu_memory_fraction",
       .minimum = 0.01,
       .maximum = 1,
       .otherwise = "the profile's memory_fraction, or what SGLang chooses, raised if too small",
       .follows = {"engine", "profile", "gpu", "gpu_memory"}});
  Key<double> reserved_memory_ =
      add_size("reserved_memory", "All of a GPU's memory that holds neither weights nor KV cache",
               0, "what the engine leaves unused, its buffers, and a full batch's activations");
  Key<double> kv_memory_ =
      add_size("kv_memory", "The KV cache of one GPU, where the engine's log states it", 1e-9,
               "all that the weights and the reserve leave");

 public:
  explicit MemoryParameters(ModelSpec& spec) : group_{spec, "Hardware"} {}

  [[nodiscard]] std::optional<EngineName> engine(const Point& point) const {
    return point.find(engine_);
  }

  /// For a GPU with this much memory in all.
  [[nodiscard]] MemorySettings read(const Point& point, Bytes total) const {
    const auto size = [&](Key<double> key) {
      return point.has(key) ? std::optional(point[key] * gigabyte) : std::nullopt;
    };
    return {.total = total,
            .share = point.find(gpu_memory_utilization_),
            .reserved = size(reserved_memory_),
            .cache = size(kv_memory_),
            .max_sequences = usual_max_sequences(total)};
  }

  void check(const Point& point) const {
    if (point.has(kv_memory_) && point.has(reserved_memory_))
      throw InputError(
          "kv_memory and reserved_memory each fix the size of the cache; give one of them");
  }

  /// `budget` is that of the GPUs that decode.
  void explain(Explanation& result, const Point& point, const MemoryBudget& budget) const {
    if (!point.has(kv_memory_))
      result.follow(reserved_memory_, std::round(budget.reserved / 1e6) / 1e3);
    result.follow(gpu_memory_utilization_, budget.share);
    result.moot_if(point.has(kv_memory_), "kv_memory fixes the cache", gpu_memory_utilization_);
    result.moot_if(point.has(reserved_memory_), "reserved_memory fixes the cache",
                   gpu_memory_utilization_);
  }
};

}  // namespace isopleth::serving
