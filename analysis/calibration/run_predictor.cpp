#include "analysis/calibration/run_predictor.hpp"

#include <cmath>

#include "models/core/text.hpp"

namespace isopleth {

RunPredictor::RunPredictor(const Model& model, const std::vector<MeasuredRun>& runs)
    : spec_(model.spec()), runs_(runs) {
  for (const MeasuredRun& run : runs) {
    EvaluatorOptions options{.fidelity = run.fidelity};
    for (const auto& [metric, value] : run.measured) options.wanted.push_back(metric);
    if (!run.record_lines.empty()) {
      options.fidelity = spec_.fidelity_index("event");
      options.records = &records_;
    }
    has_events_ = has_events_ || options.fidelity != Fidelity::analytic;
    evaluators_.push_back(model.evaluator(options));
  }
}

const Outcome& RunPredictor::predict(std::size_t run, std::vector<double> constants) {
  const MeasuredRun& measured = runs_[run];
  if (measured.record_lines.empty() || simulated_ != std::pair(measured.table, constants)) {
    outcome_ = {.metrics = std::vector(spec_.metrics.size(), no_value)};
    records_ = {};
    evaluators_[run]->evaluate_with(constants, measured.point.point(), outcome_);
    simulated_ = {measured.table, std::move(constants)};
    simulated_run_ = run;
    row_of_line_.clear();
    for (std::size_t row = records_.lines.size(); row-- > 0;) {
      row_of_line_.resize(std::max(row_of_line_.size(), records_.lines[row] + 1),
                          records_.lines.size());
      row_of_line_[records_.lines[row]] = row;
    }
  }
  for (const auto& [metric, lines] : measured.record_lines)
    outcome_.metrics[metric] = mean_of_records(metric, lines);
  return outcome_;
}

Features RunPredictor::features() const {
  return evaluators_[simulated_run_]->features(runs_[simulated_run_].point.point(), outcome_);
}

/// Over those that the simulation has a value for.
double RunPredictor::mean_of_records(std::size_t metric,
                                     const std::vector<std::size_t>& lines) const {
  const auto column = index_named(records_.columns, spec_.metrics[metric].mean_of);
  if (!column) return no_value;
  const std::vector<double>& values = records_.columns[*column].values;
  double sum = 0;
  double count = 0;
  for (const std::size_t line : lines) {
    if (line >= row_of_line_.size() || row_of_line_[line] == values.size() ||
        std::isnan(values[row_of_line_[line]]))
      continue;
    sum += values[row_of_line_[line]];
    ++count;
  }
  return sum / count;
}

}  // namespace isopleth
