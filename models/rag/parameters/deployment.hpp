// Where the stages run, and under what limits.
#pragma once

#include <optional>

#include "models/rag/parameters/borrowed.hpp"

namespace isopleth::rag {

/// What the user has fixed. The planner chooses the rest.
struct FixedDeployment {
  std::optional<Count> tp, small_model_gpus, small_model_batch, search_threads, concurrency;
  double latency_slo_ms = unbounded;
};

class DeploymentParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<Count> add_choice(const char* name, const char* meaning, double minimum,
                                      double maximum) const {
    return group_.add_count(
        plan_stage, maximum,
        {.name = name, .meaning = meaning, .minimum = minimum, .otherwise = "chosen"});
  }

  Key<Count> tp_ = add_choice("tp", "Tensor-parallel GPUs in a replica of the LLM", 1, most_gpus);
  Key<Count> small_model_gpus_ = add_choice(
      "small_model_gpus",
      "GPUs set apart for the encoder, reranker and compressor; with 0 they take turns with the "
      "LLM",
      0, most_gpus);
  Key<Count> small_model_batch_ =
      add_choice("small_model_batch", "The most calls that those take at once", 1, most_items);
  Key<Count> search_threads_ =
      add_choice("search_threads", "Cores that work on one search", 1, most_items);
  Key<Count> concurrency_ = group_.add_count(
      plan_stage, most_items,
      {.name = "concurrency",
       .meaning = "Questions under way at once",
       .otherwise =
           "without a request_rate, as many as the targets allow, up to 90% of saturation"});
  Key<double> latency_slo_ =
      group_.add<double>(plan_stage, {.name = "latency_slo",
                                      .meaning = "Limit on the mean time to answer",
                                      .unit = "ms",
                                      .minimum = 1e-6,
                                      .otherwise = "no limit",
                                      .is_circumstance = true});

 public:
  BorrowedParameters borrowed{group_, {"max_batch_seqs", "max_batch_tokens", "max_model_len"}};

  explicit DeploymentParameters(ModelSpec& spec) : group_{spec, "Deployment"} {}

  [[nodiscard]] FixedDeployment read(const Point& point) const {
    return {.tp = point.find(tp_),
            .small_model_gpus = point.find(small_model_gpus_),
            .small_model_batch = point.find(small_model_batch_),
            .search_threads = point.find(search_threads_),
            .concurrency = point.find(concurrency_),
            .latency_slo_ms = point.value_or(latency_slo_, unbounded)};
  }
};

}  // namespace isopleth::rag
