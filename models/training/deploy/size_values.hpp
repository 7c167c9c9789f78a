// An LLM's sizes as the parameters that give them.
#pragma once

#include "models/llm/reshape.hpp"
#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// Of "name=value name=value".
PlanValues values_in(std::string_view assignments);

/// Without those that are absent.
PlanValues values_of(const LlmSizes& sizes);

/// Throws an `InputError` for one out of its parameter's range.
LlmSizes sizes_in(const PlanValues& values);

}  // namespace isopleth::training
