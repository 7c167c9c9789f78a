// Why a plan of training cannot run.
#pragma once

#include <cstdint>

#include "models/core/outcome.hpp"

namespace isopleth::training {

/// In the order checked.
enum class Infeasible : std::uint8_t {
  shape,
  precision,
  gpus_per_island,
  heads,
  seq_len,
  experts,
  layers,
  stage_split,
  shard_group,
  islands,
  batch,
  interleaving,
  dualpipe,
  framework_islands,
  framework_layout,
  framework_precision,
  framework_optimizer,
  framework_recompute,
  framework_tuning,
  framework_schedule,
  framework_sharding,
  framework_batch,
  memory,
  group_size,
  failures
};

inline std::vector<Reason> declared_reasons() {
  return by_enumerator<Infeasible, Reason>({
      {Infeasible::shape,
       {"shape",
        "heads do not divide hidden, kv_heads do not divide heads, or experts_per_token "
        "exceeds experts"}},
      {Infeasible::precision, {"precision", "the GPU has no hardware for this precision"}},
      {Infeasible::gpus_per_island,
       {"gpus_per_island", "tp * pp * cp does not divide gpus_per_island"}},
      {Infeasible::heads,
       {"heads",
        "tp does not divide the heads of every layer, or tp * cp those of a recurrent one"}},
      {Infeasible::seq_len, {"seq_len", "cp does not divide seq_len"}},
      {Infeasible::experts,
       {"experts", "ep does not divide the experts, or ep * etp the GPUs of a pipeline stage"}},
      {Infeasible::layers, {"layers", "there are too few layers for pp * vpp"}},
      {Infeasible::stage_split,
       {"stage_split",
        "stage_split needs pp * vpp counts that add up to layers and leave no stage empty"}},
      {Infeasible::shard_group, {"shard_group", "shard_group does not divide dp * cp"}},
      {Infeasible::islands, {"islands", "wan_pp does not divide islands"}},
      {Infeasible::batch,
       {"batch",
        "global_batch does not divide into micro-batches for every data-parallel rank or "
        "site"}},
      {Infeasible::interleaving,
       {"interleaving", "an interleaved schedule needs at least one micro-batch for each stage"}},
      {Infeasible::dualpipe,
       {"dualpipe",
        "dualpipe needs an even pp within one island, and an even number of micro-batches, at "
        "least 2 * pp"}},
      {Infeasible::framework_islands,
       {"framework_islands", "the framework cannot train on several islands or on sites"}},
      {Infeasible::framework_layout,
       {"framework_layout", "the framework cannot divide this LLM and seq_len in this way"}},
      {Infeasible::framework_precision,
       {"framework_precision", "the framework lacks this precision, or lacks it in this layout"}},
      {Infeasible::framework_optimizer,
       {"framework_optimizer", "the framework lacks this optimizer, gradient_dtype or LoRA"}},
      {Infeasible::framework_recompute,
       {"framework_recompute", "the framework cannot recompute or offload in this way"}},
      {Infeasible::framework_tuning,
       {"framework_tuning", "the framework lacks these kernels, graphs or overlaps"}},
      {Infeasible::framework_schedule,
       {"framework_schedule", "the framework lacks this schedule, or lacks it in this layout"}},
      {Infeasible::framework_sharding,
       {"framework_sharding", "the framework lacks this sharding, or lacks it in this layout"}},
      {Infeasible::framework_batch,
       {"framework_batch", "the framework's schedule cannot take this many micro-batches"}},
      {Infeasible::memory, {"memory", "the plan exceeds GPU memory", "GB"}},
      {Infeasible::group_size, {"group_size", "group_size does not divide the replicas"}},
      {Infeasible::failures, {"failures", "failures come too often for the run ever to finish"}},
  });
}

}  // namespace isopleth::training
