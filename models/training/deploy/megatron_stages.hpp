// The three ways in which Megatron-LM is told to split its layers unevenly.
#pragma once

#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// As `stage_split` takes it; empty for an even split.
std::string megatron_stage_split(const NamedArguments& arguments);

}  // namespace isopleth::training
