// The flags of a Megatron-LM command as a plan.
#pragma once

#include "models/training/deploy/job_command.hpp"

namespace isopleth::training {

FrameworkPlan read_megatron_command(JobCommand& command, const JobReading& reading);

}  // namespace isopleth::training
