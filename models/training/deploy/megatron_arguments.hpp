// Megatron-LM's arguments, under the names that it prints, in the terms of `training`.
#pragma once

#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// Throws an `InputError` for a job that no plan stands for.
FrameworkPlan plan_of_megatron(const NamedArguments& arguments);

}  // namespace isopleth::training
