#include "models/serving/cost/memory.hpp"

#include <cmath>

namespace isopleth::serving {
namespace {

constexpr Bytes mebibyte = 1 << 20;

/// As SGLang reserves.
constexpr Bytes bytes_per_graph_token = 2 * mebibyte;

/// What is taken outside the engine's tensors. Buffers for collectives come with their channels,
/// of which PCIe has few.
Bytes outside_tensors(const Deployment& deployment, const Constants& constants) {
  constexpr BytesPerSecond fastest_pcie = 128 * gigabyte;
  const bool has_collectives = deployment.layout.tp > 1 || deployment.coupled_ranks() > 1;
  const double buffers = deployment.gpu->scale_up_bandwidth > fastest_pcie
                             ? constants.collective_buffers_gb
                             : constants.pcie_buffers_gb;
  return (constants.workspace_gb + (has_collectives ? buffers : 0)) * gigabyte;
}

/// An engine runs its largest batch at start-up. The peak is in the widest block, or in sampling a
/// token for every sequence, while the last hidden states are still held.
Bytes peak_activations(const Deployment& deployment, const PipelineStage& stage,
                       const MemorySettings& settings, const Constants& constants) {
  const double tokens = constants.batch_tokens;
  const double logits = std::min(tokens, real(settings.max_sequences)) * stage.sampled_vocab;
  return tokens * stage.expert_workspace +
         std::max(tokens * stage.activations, tokens * deployment.hidden * bytes_per_activation +
                                                  logits * constants.logit_bytes);
}

/// SGLang's default `mem_fraction_static`, from its `_handle_gpu_memory_settings`, in MiB. On small
/// GPUs it expects smaller batches and graphs.
double sglang_share(const Layout& layout, const MemorySettings& settings,
                    const Constants& constants) {
  const double memory = settings.total / mebibyte;
  double tokens = std::max(2048.0, constants.batch_tokens);
  double graphs = settings.graph_tokens;
  if (memory < 60 * 1024) {
    tokens = std::min(tokens, memory < 35 * 1024 ? 2048.0 : 4096.0);
    graphs = std::min(graphs, layout.tp < 4 ? 32.0 : 160.0);
  }
  const double by_rule = 512 + 1.5 * tokens + 2 * graphs + 128 * real(layout.gpus());
  const double reserved = memory > 60 * 1024 ? std::max(by_rule, 10.0 * 1024) : by_rule;
  return std::max(0.01, std::round(1000 * (1 - reserved / memory)) / 1000);
}

double engines_share(const Layout& layout, const MemorySettings& settings,
                     const Constants& constants) {
  if (settings.share) return *settings.share;
  return layout.engine == EngineName::sglang ? sglang_share(layout, settings, constants)
                                             : constants.memory_fraction;
}

struct EnginesCache {
  Bytes size;
  double share;
};

/// vLLM's share is of all memory, and TensorRT-LLM's of what its peak leaves. SGLang's is of what
/// is free before it loads, and is for the weights and the cache alone. Its default is a guess,
/// which anyone would raise if it left next to nothing of the room that there is.
EnginesCache engines_cache(const Deployment& deployment, const PipelineStage& stage,
                           const MemorySettings& settings, const Constants& constants) {
  constexpr double least_of_the_room = 0.25;
  const Bytes usable = deployment.gpu->usable_part(settings.total);
  const Bytes outside = outside_tensors(deployment, constants);
  const Bytes loaded = stage.weights + deployment.rotary_table;
  const Bytes left =
      usable - outside - loaded - peak_activations(deployment, stage, settings, constants) -
      bytes_per_graph_token * std::max(0.0, settings.graph_tokens - usual_graph_tokens);
  double share = engines_share(deployment.layout, settings, constants);
  if (deployment.layout.engine == EngineName::trtllm) return {std::min(left, share * left), share};
  if (deployment.layout.engine != EngineName::sglang) return {left - (1 - share) * usable, share};
  if (!settings.share && left > 0)
    share = std::max(
        share, std::ceil(1000 * (loaded + least_of_the_room * left) / (usable - outside)) / 1000);
  return {std::min(left, share * (usable - outside) - loaded), share};
}

MemoryBudget stage_budget(const Deployment& deployment, const PipelineStage& stage,
                          const MemorySettings& settings, const Constants& constants) {
  const EnginesCache usual = engines_cache(deployment, stage, settings, constants);
  MemoryBudget budget{.total = settings.total,
                      .weights = stage.weights,
                      .share = usual.share,
                      .kept = stage.kept,
                      .state = stage.state,
                      .kept_in_window = stage.kept_in_window};
  const Bytes free = settings.total - stage.weights;
  if (settings.cache && budget.sequence(1) > 0) {
    budget.cache = *settings.cache;
    budget.reserved = std::max(0.0, free - budget.cache);
  } else {
    budget.cache = settings.reserved ? free - *settings.reserved : usual.size;
    budget.reserved = settings.reserved.value_or(free - budget.cache);
  }
  budget.tokens = budget.per_token() > 0
                      ? deployment.token_share * budget.cache / budget.per_token()
                      : unbounded;
  return budget;
}

/// Below zero where the weights do not fit.
double sequences_held(const MemoryBudget& budget, double context) {
  if (!budget.fits()) return budget.total - budget.needed() - 1;
  return budget.cache / std::max(1.0, budget.sequence(context));
}

}  // namespace

MemoryBudget memory_budget(const Deployment& deployment, const MemorySettings& settings,
                           const Constants& constants) {
  if (deployment.stages.empty())
    return {.total = settings.total,
            .share = engines_share(deployment.layout, settings, constants)};
  if (deployment.stages.size() == 1)
    return stage_budget(deployment, deployment.stages.front(), settings, constants);
  std::vector<MemoryBudget> stages(deployment.stages.size());
  std::ranges::transform(deployment.stages, stages.begin(), [&](const PipelineStage& stage) {
    return stage_budget(deployment, stage, settings, constants);
  });
  MemoryBudget tightest = std::ranges::min(stages, {}, [&](const MemoryBudget& stage) {
    return sequences_held(stage, settings.context);
  });
  for (const MemoryBudget& stage : stages) {
    // Costs are kept for every window, also for those of which it has no layers.
    tightest.kept_in_window.add(stage.kept_in_window, 0);
    tightest.tokens = std::min(tightest.tokens, stage.tokens);
  }
  return tightest;
}

}  // namespace isopleth::serving
