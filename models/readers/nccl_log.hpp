// The output of nccl-tests, old or new, with anything else that was pasted around it.
#pragma once

#include "models/core/calibration.hpp"
#include "models/readers/log_lines.hpp"

namespace isopleth {

bool is_nccl_log(const InputFile& file);

/// The lines of each run, of which a job's script may have made several. Never empty.
std::vector<std::vector<LogLine>> nccl_runs(const InputFile& file);

LinkMeasurement parse_nccl_run(const std::vector<LogLine>& lines, const std::string& origin);

}  // namespace isopleth
