// What one pool has of its own, named as in "prefill_gpu" for the `pool` that `words` describe.
#pragma once

#include <cmath>
#include <optional>

#include "models/machine/gpu.hpp"
#include "models/serving/parameters/engine.hpp"
#include "models/serving/parameters/layout.hpp"

namespace isopleth::serving {

class OwnGpuParameters {
 public:
  SourceKey<Gpu> source;

  OwnGpuParameters(const ParameterGroup& group, const std::string& pool, const std::string& words)
      : source(group.add_source<Gpu>(setup_stage, load_gpu,
                                     {.name = pool + "_gpu",
                                      .meaning = "The GPU of " + words,
                                      .otherwise = "gpu, with its gpu_memory and gpu_price",
                                      .follows = {"gpu"}})),
        price_(group.add<double>(price_stage, {.name = pool + "_gpu_price",
                                               .meaning = "Price of one of those for an hour",
                                               .unit = "USD/h",
                                               .minimum = 0,
                                               .maximum = 1e6,
                                               .otherwise = "the catalogue's assumption for " +
                                                            pool + "_gpu, or else gpu_price",
                                               .follows = {"gpu", "gpu_price", pool + "_gpu"},
                                               .is_circumstance = true})) {}

  [[nodiscard]] std::optional<Dollars> price(const Point& point) const {
    return point.find(price_);
  }

  void explain(Explanation& result, Dollars price) const { result.follow(price_, price); }

  void explain_unused(Explanation& result, const char* because) const {
    result.moot_if(true, because, source, price_);
  }

 private:
  Key<double> price_;
};

class PoolParameters {
 public:
  OwnGpuParameters gpu;
  OwnLayoutParameters layout;

  PoolParameters(const ParameterGroup& group, const std::string& pool, const std::string& words)
      : gpu(group, pool, words),
        layout(group, pool, words),
        replicas_(group.add_count(load_stage, most_ranks,
                                  {.name = pool + "_replicas",
                                   .meaning = "Copies of that layout",
                                   .otherwise = "replicas",
                                   .follows = {"replicas"}})),
        batch_tokens_(
            group.add_count(setup_stage, most_tokens, limit(pool, "max_batch_tokens", words))),
        batch_seqs_(
            group.add_count(load_stage, most_sequences, limit(pool, "max_batch_seqs", words))) {}

  [[nodiscard]] OwnLimits limits(const Point& point) const {
    return {point.find(batch_tokens_), point.find(batch_seqs_)};
  }

  [[nodiscard]] std::optional<Count> replicas(const Point& point) const {
    return point.find(replicas_);
  }

  void explain_limits(Explanation& result, double batch_tokens, Count batch_seqs) const {
    result.follow(batch_tokens_, std::floor(batch_tokens));
    result.follow(batch_seqs_, batch_seqs);
  }

  void explain_unused(Explanation& result, const char* because) const {
    gpu.explain_unused(result, because);
    layout.explain_unused(result, because);
    result.moot_if(true, because, replicas_, batch_tokens_, batch_seqs_);
  }

 private:
  static Parameter limit(const std::string& pool, const std::string& name,
                         const std::string& words) {
    return {.name = fmt::format("{}_{}", pool, name),
            .meaning = fmt::format("The {} of {}", name, words),
            .otherwise = name,
            .follows = {name, "engine", pool + "_gpu", pool + "_attention_dp"}};
  }

  Key<Count> replicas_, batch_tokens_, batch_seqs_;
};

}  // namespace isopleth::serving
