// Where a pipeline's stages run, what a call costs there, and the form of an answer. Both
// fidelities share these costs, and add them up in time each in its own way.
#pragma once

#include <algorithm>
#include <numeric>

#include "models/rag/plan/generator.hpp"

namespace isopleth::rag {

/// A batch of an encoder, a reranker or a compressor, on one GPU.
struct SmallModel {
  Seconds fixed = 0, per_token = 0;
};

struct Pipeline {
  const Flow& flow;
  ByStage<Demand> demand = flow.demand();
  ByStage<SmallModel> small_models{};
  /// With every core busy.
  SearchCost search{};
  Load load{};
};

struct Deployment {
  const Pipeline* pipeline = nullptr;
  const Generator* generator = nullptr;
  Count tp = 1, replicas = 1;
  /// With none of their own, the small models run on each replica's GPUs between its iterations.
  Count small_gpus = 0;
  Count batch = 1;
  Count threads = 1, searchers = 1;
  /// As `saturation_of` finds it.
  double saturation = 0;

  [[nodiscard]] bool shares_gpus() const { return small_gpus == 0; }
  [[nodiscard]] Count small_hosts() const { return shares_gpus() ? replicas : small_gpus; }

  [[nodiscard]] Seconds batch_time(Stage stage, double tokens) const {
    const SmallModel& model = pipeline->small_models.at(stage);
    return model.fixed + model.per_token * tokens / real(shares_gpus() ? tp : 1);
  }

  /// Of one call, in a full batch.
  [[nodiscard]] Seconds least_time(Stage stage, double tokens) const {
    return batch_time(stage, real(batch) * tokens) / real(batch);
  }

  /// Threads take a query each, or share the parts of one.
  [[nodiscard]] Seconds search_time(double queries) const {
    const SearchCost& cost = pipeline->search;
    return std::max(queries * cost.total() / real(threads),
                    cost.serial + cost.parallel / std::min(real(threads), cost.parts));
  }
};

struct Performance {
  /// Questions a second.
  double rate = 0;
  /// Of the mean question, waits included.
  ByStage<Seconds> times{};
  /// The share of its hosts' time that each stage but the LLM's takes; on GPUs set apart, with full
  /// batches.
  ByStage<double> use{};
  /// The highest rate that the deployment reaches, and whether the load is within that.
  double saturation = 0;
  bool keeps_up = true;

  serving::Latency ttft{}, e2e{};
  /// The share of the questions that meet `ttft_slo`.
  double attainment = 1;
  /// What the closed form estimates those from: the variance of one call's wait at each stage, and
  /// the LLM's pace.
  ByStage<double> wait_variance{};
  Seconds tpot = 0, tpot_deviation = 0;

  [[nodiscard]] bool meets(const Load& load) const {
    constexpr double rounding = 1e-12;
    return keeps_up && attainment >= load.share - rounding;
  }
  [[nodiscard]] Seconds latency() const { return std::accumulate(times.begin(), times.end(), 0.0); }
  [[nodiscard]] double small_model_use() const { return use[encode] + use[rerank] + use[compress]; }
};

/// By the closed form: the highest rate at which no queue grows for ever.
double saturation_of(const Deployment& deployment);

/// With this many questions under way at all times.
Performance solve(const Deployment& deployment, double concurrency);
Performance simulate(const Deployment& deployment, Count concurrency, std::uint64_t seed);

/// With questions that arrive at random, at the pipeline's rate. If that is too high, the closed
/// form gives only `saturation`; events must be told about how many are under way.
Performance solve_open(const Deployment& deployment);
Performance simulate_open(const Deployment& deployment, Count under_way, std::uint64_t seed);

/// Enough questions under way that the slowest stage always has some waiting.
double flooding_concurrency(const Deployment& deployment);

/// These two complete the closed form's `means`. Events count the same for themselves.
double estimate_attainment(const Deployment& deployment, const Performance& means);
void estimate_percentiles(const Deployment& deployment, Performance& means);

/// By the closed form: the most questions that should be under way, given a limit on latency.
Performance solve_within(const Deployment& deployment, Seconds latency);

}  // namespace isopleth::rag
