// The output of Megatron-LM. Its first rank prints the arguments, and its last the iterations.
#pragma once

#include "models/core/input_files.hpp"
#include "models/training/deploy/logged_job.hpp"

namespace isopleth::training {

bool is_megatron_log(const InputFile& file);

/// One for each start.
std::vector<LoggedJob> parse_megatron_log(const InputFile& file);

}  // namespace isopleth::training
