// The output of torchtitan, which tells its settings in sentences as it applies them. Its memory is
// what the allocator has reserved, which no metric means, so that is not read.
#pragma once

#include "models/core/input_files.hpp"
#include "models/training/deploy/logged_job.hpp"

namespace isopleth::training {

bool is_torchtitan_log(const InputFile& file);

/// One for each start.
std::vector<LoggedJob> parse_torchtitan_log(const InputFile& file);

}  // namespace isopleth::training
