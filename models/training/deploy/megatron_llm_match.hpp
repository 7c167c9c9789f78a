// Finds the LLM that Megatron-LM's flags describe: a known one, or a plain transformer, with the
// sizes that differ from its own.
#pragma once

#include "models/training/deploy/job_command.hpp"

namespace isopleth::training {

/// In place of what the plan has.
void match_megatron_llm(const NamedArguments& arguments, const JobReading& reading,
                        FrameworkPlan& plan);

}  // namespace isopleth::training
