// torchtitan's settings in the terms of `training`. They go by the last part of their names in a
// job's config, such as `tensor_parallel_degree`, or in its model's arguments, such as `n_layers`.
// `data_parallel_shard_degree` must be resolved. Beside them, `pipeline_stages` counts
// the chunks of all ranks, and `converter` is the name of the quantised linear layer.
#pragma once

#include <array>

#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// In `parallelism`.
inline constexpr auto torchtitan_degrees =
    std::to_array<Synonym>({{"tp", "tensor_parallel_degree"},
                            {"pp", "pipeline_parallel_degree"},
                            {"cp", "context_parallel_degree"}});

inline constexpr auto torchtitan_schedules =
    std::to_array<Synonym>({{"1f1b", "1F1B"},
                            {"gpipe", "GPipe"},
                            {"interleaved", "Interleaved1F1B"},
                            {"zero_bubble", "InterleavedZeroBubble"},
                            {"zero_bubble", "ZBVZeroBubble"}});

/// Throws an `InputError` for a job that no plan stands for.
FrameworkPlan plan_of_torchtitan(const NamedArguments& arguments);

}  // namespace isopleth::training
