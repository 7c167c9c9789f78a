// Reads a table of measurements: of whole runs, or of single requests.
#pragma once

#include "analysis/calibration/calibrate.hpp"
#include "api/point_table.hpp"

namespace isopleth::api {

/// Never empty. `keep` names columns to pass over.
std::vector<MeasuredRun> read_measured_runs(PointRequest& request, const Table& table,
                                            const std::string& origin,
                                            const std::vector<std::string>& keep);

}  // namespace isopleth::api
