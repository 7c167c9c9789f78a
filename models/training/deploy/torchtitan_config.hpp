// The TOML config of a torchtitan job, and the flags that override it, as a plan.
#pragma once

#include "models/training/deploy/job_command.hpp"

namespace isopleth::training {

/// As opposed to a script.
bool is_torchtitan_config(const InputFile& file);

/// Its settings, by their dotted names, where the command has no flag for them.
void add_torchtitan_config(const InputFile& config, JobCommand& command);

FrameworkPlan read_torchtitan_command(JobCommand& command, const JobReading& reading);

}  // namespace isopleth::training
