// Predicts measured runs under constants of the caller's choosing.
#pragma once

#include "analysis/calibration/calibrate.hpp"
#include "models/core/records.hpp"

namespace isopleth {

class RunPredictor {
 public:
  /// `runs` must outlive it.
  RunPredictor(const Model& model, const std::vector<MeasuredRun>& runs);
  /// Its evaluators point into it.
  RunPredictor(const RunPredictor&) = delete;
  RunPredictor& operator=(const RunPredictor&) = delete;

  [[nodiscard]] bool has_events() const { return has_events_; }

  /// The result lasts until the next call.
  const Outcome& predict(std::size_t run, std::vector<double> constants);

  /// Of the last prediction.
  [[nodiscard]] Features features() const;

 private:
  [[nodiscard]] double mean_of_records(std::size_t metric,
                                       const std::vector<std::size_t>& lines) const;

  const ModelSpec& spec_;
  const std::vector<MeasuredRun>& runs_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
  bool has_events_ = false;
  Outcome outcome_;

  /// The last simulation, which all the runs of a table of records share.
  std::pair<std::size_t, std::vector<double>> simulated_;
  std::size_t simulated_run_ = 0;
  Records records_;
  std::vector<std::size_t> row_of_line_;
};

}  // namespace isopleth
