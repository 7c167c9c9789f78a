// Fits the constants of any model that declares them to measured runs. The fit is to the logarithm
// of each ratio of predicted to measured, and each constant is pulled towards the profile that it
// starts from, so a few rows move only what they can speak to.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/core/context.hpp"

namespace isopleth {

struct MeasuredRun {
  /// For messages: its file and line.
  std::string place;
  /// What the table calls it, if anything.
  std::string id{};
  /// Each table weighs the same, however long it is.
  std::size_t table = 0;
  PointValues point;
  std::size_t fidelity = Fidelity::analytic;
  /// By metric.
  std::map<std::size_t, double> measured{};
  /// Whether it fitted in memory, where the table says so. Any other run did, since it was
  /// measured.
  std::optional<bool> fits{};
  /// Where those are means over some of an event simulation's records: by metric, their lines in
  /// the file. All such runs of a table have one point.
  std::map<std::size_t, std::vector<std::size_t>> record_lines{};
};

struct FittedConstant {
  std::size_t constant;
  /// As for `Profile::set`: with a stack, the values are factors.
  Platform scope;
  double start = 0;
  double value = 0;
  /// The standard deviation of its logarithm.
  double uncertainty = 0;
  /// Whether the data narrowed that much from the declared spread.
  bool is_pinned = false;
};

/// Absolute relative errors. For the model's fill metric, 1 for each run called wrongly and else 0.
struct Errors {
  double mean = no_value;
  double median = no_value;
};

struct MetricErrors {
  std::size_t metric;
  std::size_t rows = 0;
  Errors at_start, fitted, cross_validated;
  /// The mean size of the logarithm of the error, on a new run like these.
  double expected = no_value;
};

/// A measurement so far from what the other runs predict that it counts in no fit and no error.
struct Outlier {
  std::size_t run;
  std::size_t metric;
  double predicted = 0;
};

struct Calibration {
  std::vector<FittedConstant> constants;
  /// Runs of one stack are described by values alone, and runs of several by factors too.
  bool has_factors = false;
  std::vector<MetricErrors> errors;
  Covariance covariance;
  /// Of the runs that measured a quantity, as the fitted model predicts them.
  std::vector<Features> features;
  /// Whether cross-validation left out groups of runs, or single ones, and in how many fits.
  bool left_out_groups = false;
  std::size_t folds = 0;
  /// The places of runs that the fitted model says cannot run, and that were used all the same.
  std::vector<std::string> predicted_infeasible;
  std::vector<Outlier> outliers;
};

enum class Fitting : std::uint8_t {
  none,  ///< The runs only test the constants as they are.
  once,
  cross_validated,
};

constexpr Fitting fitting_for(bool fits, bool cross_validates) {
  if (!fits) return Fitting::none;
  return cross_validates ? Fitting::cross_validated : Fitting::once;
}

/// `known` constants start at their values, and stay there if fixed. Throws an `InputError` for a
/// run for which the model has no prediction at all.
Calibration calibrate(const Model& model, const std::vector<MeasuredRun>& runs,
                      const LoggedConstants& known, Fitting fitting, const Context& context);

}  // namespace isopleth
