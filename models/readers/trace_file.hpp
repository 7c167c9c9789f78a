// Request traces as Azure, Bailian, Mooncake, BurstGPT and Vidur publish them, recognised by their
// columns. The file's text is never held.
#pragma once

#include "models/core/input_files.hpp"
#include "models/readers/trace.hpp"

namespace isopleth {

Trace read_trace(const StreamedFile& file);

}  // namespace isopleth
