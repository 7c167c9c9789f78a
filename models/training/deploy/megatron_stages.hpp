// The three ways in which Megatron-LM is told to split its layers unevenly.
#pragma once

#include <vector>

#include "models/core/parameter.hpp"
#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// As `stage_split` takes it; empty for an even split.
std::string megatron_stage_split(const NamedArguments& arguments);

/// The chunks of all stages in a `pipeline_model_parallel_layout`.
Count megatron_layout_chunks(std::string_view layout);

/// That layout for these layers in each chunk, and the draft layers after them.
std::string megatron_layout(const std::vector<Count>& chunks, Count drafts);

}  // namespace isopleth::training
