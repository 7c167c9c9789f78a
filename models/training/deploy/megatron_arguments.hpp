// Megatron-LM's arguments, under the names that it prints, in the terms of `training`.
#pragma once

#include <array>

#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

inline constexpr auto megatron_counts =
    std::to_array<Synonym>({{"tp", "tensor_model_parallel_size"},
                            {"pp", "pipeline_model_parallel_size"},
                            {"cp", "context_parallel_size"},
                            {"seq_len", "seq_length"},
                            {"micro_batch", "micro_batch_size"},
                            {"global_batch", "global_batch_size"}});

/// The strategies of Megatron-FSDP.
inline constexpr auto megatron_shardings = std::to_array<Synonym>({{"ddp", "no_shard"},
                                                                   {"zero1", "optim"},
                                                                   {"zero2", "optim_grads"},
                                                                   {"zero3", "optim_grads_params"},
                                                                   {"hsdp", "optim_grads_params"}});

/// The sizes of its LLM, whatever else that has.
PlanValues megatron_sizes(const NamedArguments& arguments);

/// Throws an `InputError` for a job that no plan stands for.
FrameworkPlan plan_of_megatron(const NamedArguments& arguments);

}  // namespace isopleth::training
