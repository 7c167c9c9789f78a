// torchtitan's settings in the terms of `training`. They go by the last part of their names in a
// job's config, such as `tensor_parallel_degree`, or in its model's arguments, such as `n_layers`.
// `data_parallel_shard_degree` must be resolved. Beside them, `pipeline_stages` counts
// the chunks of all ranks, and `converter` is the name of the quantised linear layer.
#pragma once

#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// Throws an `InputError` for a job that no plan stands for.
FrameworkPlan plan_of_torchtitan(const NamedArguments& arguments);

}  // namespace isopleth::training
