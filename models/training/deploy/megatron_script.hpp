// A plan as the flags of Megatron-LM.
#pragma once

#include "models/training/deploy/planned_job.hpp"

namespace isopleth::training {

/// Throws an `InputError` for an LLM that it has no definition of.
JobScript megatron_script(const PlannedJob& job, const std::string& checkpoint);

}  // namespace isopleth::training
