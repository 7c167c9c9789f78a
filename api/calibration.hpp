// Fits a model's profile to measurements.
#pragma once

#include "analysis/calibration/calibrate.hpp"
#include "api/points.hpp"

namespace isopleth::api {

struct CalibrationQuery {
  /// Its `profile` is where the fit starts.
  PointQuery point;
  /// Tables with `measured_*` columns, and logs that the model has a reader for.
  std::vector<std::string> paths;
  /// The profile to write.
  std::string output;
  /// Columns to pass over; and each `column=value` that a row must have.
  std::vector<std::string> keep{}, only{};
  std::optional<std::string> description{};
  Fitting fitting = Fitting::cross_validated;
  /// Files that are read from here and not from disk.
  InputFiles::Snapshot files{};
};

Answer calibrate(const Context& context, const CalibrationQuery& query);

}  // namespace isopleth::api
