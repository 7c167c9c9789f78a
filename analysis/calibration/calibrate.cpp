#include "analysis/calibration/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "analysis/calibration/least_squares.hpp"
#include "analysis/calibration/outliers.hpp"
#include "analysis/calibration/run_predictor.hpp"
#include "analysis/calibration/unknowns.hpp"
#include "models/core/error.hpp"
#include "models/core/median.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

using Eigen::VectorXd;

constexpr double typical_error = 0.05;
/// Runs share the model's errors, so a long table is not that many measurements.
constexpr double most_independent_runs = 50;
/// Tables come from different stacks and clusters, so many of them are worth more than one.
constexpr double independent_runs_in_a_table = 15;
constexpr std::size_t most_folds = 10;
/// For derivatives, in units of a constant's spread. A simulation's results move in small jumps.
constexpr double smooth_step = 1e-4;
constexpr double step_over_events = 0.1;
/// In fewer runs there is no telling which is the odd one.
constexpr std::size_t fewest_runs_with_an_outlier = 3;

/// A run that fitted shows only that its memory was under the limit, and one that did not, that it
/// was over. So a prediction on the right side, by a margin, has no error.
double one_sided_error(double fill, bool fitted) {
  constexpr double margin = 0.02;
  constexpr double noise = 0.25;
  return std::max(0.0, (fitted ? std::log(fill) : -std::log(fill)) + margin) / noise;
}

Errors summarise(std::vector<double> errors) {
  if (errors.empty()) return {};
  for (double& error : errors) error = std::abs(error);
  return {.mean = std::accumulate(errors.begin(), errors.end(), 0.0) /
                  static_cast<double>(errors.size()),
          .median = median_of(errors)};
}

/// A run that is off by more than the cap says little about nine others in ten.
double mean_log_error(const std::vector<double>& errors) {
  constexpr double cap = 0.7;
  double sum = 0;
  for (const double error : errors) sum += std::fmin(cap, std::abs(std::log1p(error)));
  return sum / static_cast<double>(errors.size());
}

Unknowns unknowns_of(const Model& model, const std::vector<MeasuredRun>& runs,
                     const LoggedConstants& known, Fitting fitting) {
  std::vector<ConstantsAt> starts;
  for (const MeasuredRun& run : runs) {
    starts.push_back(at(run.place, [&] { return model.constants_at(run.point.point()); }));
    for (const auto& [constant, logged] : known) starts.back().values[constant] = logged.value;
  }
  std::vector<bool> is_fitted;
  for (const Constant& constant : model.spec().constants) {
    const auto logged = known.find(is_fitted.size());
    is_fitted.push_back(fitting != Fitting::none && constant.spread > 0 &&
                        (logged == known.end() || !logged->second.is_fixed));
  }
  return {model.spec(), std::move(starts), is_fitted};
}

class Calibrator {
 public:
  Calibrator(const Model& model, const std::vector<MeasuredRun>& runs, const LoggedConstants& known,
             Fitting fitting, const Context& context)
      : spec_(model.spec()),
        fitting_(fitting),
        context_(context),
        runs_(runs),
        everything_(runs.size()),
        fill_(index_named(spec_.metrics, spec_.fill_metric)),
        unknowns_(unknowns_of(model, runs, known, fitting)),
        start_(VectorXd::Zero(unknowns_.count())),
        predictor_(model, runs) {
    std::iota(everything_.begin(), everything_.end(), 0);
  }

  Calibration calibrate() {
    for (const std::size_t run : everything_) refuse_if_unpredictable(run);
    const Solution solution = fit_without_outliers();

    Calibration result = unknowns_.describe(solution.unknowns, solution.covariance);
    ErrorLists before;
    ErrorLists after;
    for (const std::size_t run : everything_) {
      add_errors(run, start_, before);
      const Outcome& outcome = add_errors(run, solution.unknowns, after);
      if (measures_a_quantity(run)) result.features.push_back(predictor_.features());
      if (!outcome.feasible && runs_[run].fits.value_or(true))
        result.predicted_infeasible.push_back(runs_[run].place);
      for (const auto& [metric, measured] : runs_[run].measured) {
        if (outliers_.contains({run, metric}))
          result.outliers.push_back({run, metric, outcome.metrics[metric]});
      }
    }
    ErrorLists held_out =
        fitting_ == Fitting::cross_validated ? cross_validate(result) : ErrorLists{};
    // Without runs left out, the fitted errors grow by the share of them that the fit used up.
    const double used = static_cast<double>(unknowns_.count()) - solution.covariance.trace();
    const double optimism = 1 / std::max(1. / 3, 1 - used / static_cast<double>(runs_.size()));
    for (const auto& [metric, errors] : after) {
      result.errors.push_back({metric, errors.size(), summarise(before[metric]), summarise(errors),
                               summarise(held_out[metric]),
                               held_out[metric].empty() ? optimism * mean_log_error(errors)
                                                        : mean_log_error(held_out[metric])});
    }
    return result;
  }

 private:
  using ErrorLists = std::map<std::size_t, std::vector<double>>;
  /// A run and a metric.
  using Measurement = std::pair<std::size_t, std::size_t>;

  [[nodiscard]] bool measures_a_quantity(std::size_t run) const {
    return std::ranges::any_of(spec_.quantities, [&](const Quantity& quantity) {
      return std::ranges::any_of(runs_[run].measured, [&](const auto& one) {
        return index_of(quantity.measured_as, spec_.metrics[one.first].name) &&
               !outliers_.contains({run, one.first});
      });
    });
  }

  const Outcome& predict(std::size_t run, const VectorXd& position) {
    return predictor_.predict(run, unknowns_.constants_of(run, unknowns_.values_at(position)));
  }

  /// The logarithm of the error, in which a noisy metric counts for less.
  [[nodiscard]] double residual(Measurement measurement, const Outcome& outcome) const {
    const auto [run, metric] = measurement;
    return std::log(outcome.metrics[metric] / runs_[run].measured.at(metric)) /
           spec_.metrics[metric].noise;
  }

  double residual_at(Measurement measurement, const VectorXd& position) {
    return residual(measurement, predict(measurement.first, position));
  }

  [[nodiscard]] double difference_step() const {
    return predictor_.has_events() ? step_over_events : smooth_step;
  }

  void refuse_if_unpredictable(std::size_t run) {
    const Outcome& outcome = predict(run, start_);
    std::map<std::size_t, double> needed = runs_[run].measured;
    if (fill_) needed.emplace(*fill_, 1);
    for (const auto& [metric, measured] : needed) {
      if (outcome.metrics[metric] > 0) continue;
      throw InputError(
          "{}: the model has no {} for this run{}; correct the row, or leave it out",
          runs_[run].place, spec_.metrics[metric].name,
          outcome.feasible ? "" : ", because " + spec_.reasons[outcome.reason].meaning);
    }
  }

  const Outcome& add_errors(std::size_t run, const VectorXd& position, ErrorLists& lists) {
    const Outcome& outcome = predict(run, position);
    for (const auto& [metric, measured] : runs_[run].measured) {
      if (!outliers_.contains({run, metric}))
        lists[metric].push_back(outcome.metrics[metric] / measured - 1);
    }
    if (const std::optional<bool> fits = runs_[run].fits; fits && fill_)
      lists[*fill_].push_back((outcome.metrics[*fill_] <= 1) == *fits ? 0 : 1);
    return outcome;
  }

  /// Each table's measurements of each metric. Those of a trace slow each other, so none is odd.
  [[nodiscard]] std::vector<std::vector<Measurement>> comparable_measurements() const {
    std::map<std::pair<std::size_t, std::size_t>, std::vector<Measurement>> columns;
    for (const std::size_t run : everything_) {
      for (const auto& [metric, measured] : runs_[run].measured) {
        if (runs_[run].record_lines.empty())
          columns[{runs_[run].table, metric}].emplace_back(run, metric);
      }
    }
    std::vector<std::vector<Measurement>> found;
    for (auto& [key, column] : columns) {
      if (column.size() >= fewest_runs_with_an_outlier) found.push_back(std::move(column));
    }
    return found;
  }

  /// Calls `visit` with each measurement, its residual, and the spread of those like it.
  template <class Visit>
  void for_each_residual(const VectorXd& position, Visit visit) {
    for (const std::vector<Measurement>& column : comparable_measurements()) {
      std::vector<double> residuals(column.size());
      std::ranges::transform(column, residuals.begin(),
                             [&](Measurement one) { return residual_at(one, position); });
      const ErrorSpread spread(residuals);
      for (std::size_t i = 0; i < column.size(); ++i) visit(column[i], residuals[i], spread);
    }
  }

  /// What the uncertainty of the constants gives a residual.
  double variance_of(Measurement measurement, const Solution& solution) {
    const double here = residual_at(measurement, solution.unknowns);
    VectorXd slopes(unknowns_.count());
    for (Eigen::Index i = 0; i < slopes.size(); ++i) {
      const VectorXd moved =
          solution.unknowns - difference_step() * VectorXd::Unit(slopes.size(), i);
      slopes[i] = (here - residual_at(measurement, moved)) / difference_step();
    }
    return slopes.dot(solution.covariance * slopes);
  }

  /// With many constants, a fit can bend to one bad run and so hide it. Whatever stands out before
  /// or after the fit is therefore judged by a fit without it.
  Solution fit_without_outliers() {
    Solution with_all = fit(everything_);
    for (const VectorXd* position : {&start_, &std::as_const(with_all.unknowns)}) {
      for_each_residual(*position, [&](Measurement one, double error, const ErrorSpread& spread) {
        if (spread.is_suspect(error)) outliers_.insert(one);
      });
    }
    // Those that are cleared rejoin the fit, and may then clear others.
    while (!outliers_.empty()) {
      Solution without = fit(everything_);
      if (!clear_suspects(without)) return without;
    }
    return with_all;
  }

  /// Whether a fit without them explains any.
  bool clear_suspects(const Solution& solution) {
    const std::size_t suspects = outliers_.size();
    const auto judge = [&](Measurement one, double error, const ErrorSpread& spread) {
      if (outliers_.contains(one) && !spread.is_outlier(error, variance_of(one, solution)))
        outliers_.erase(one);
    };
    for_each_residual(solution.unknowns, judge);
    return outliers_.size() < suspects;
  }

  /// One for each residual of these runs.
  [[nodiscard]] std::vector<double> weights_of(const std::vector<std::size_t>& runs) const {
    std::map<std::size_t, double> table_lengths;
    for (const std::size_t run : runs) ++table_lengths[runs_[run].table];
    const auto tables = static_cast<double>(table_lengths.size());
    const double worth = std::max(most_independent_runs, independent_runs_in_a_table * tables);
    const double each_table = std::min(worth, static_cast<double>(runs.size())) / tables;
    std::vector<double> weights;
    for (const std::size_t run : runs) {
      const double weight = each_table / table_lengths[runs_[run].table];
      for (const auto& [metric, measured] : runs_[run].measured)
        weights.push_back(outliers_.contains({run, metric}) ? 0 : weight);
      if (fill_) weights.push_back(weight);
    }
    return weights;
  }

  Solution fit(const std::vector<std::size_t>& runs) {
    if (unknowns_.count() == 0) return {};
    const std::vector<double> weights = weights_of(runs);
    const auto update = [&](const VectorXd& position, std::optional<std::size_t> changed,
                            VectorXd& result) {
      context_.throw_if_stopped();
      const std::vector<double> values = unknowns_.values_at(position);
      Eigen::Index next = 0;
      for (const std::size_t run : runs) {
        if (changed && !unknowns_.bears_on(*changed, run)) {
          next += std::ssize(runs_[run].measured) + (fill_ ? 1 : 0);
          continue;
        }
        const Outcome& outcome = predictor_.predict(run, unknowns_.constants_of(run, values));
        for (const auto& [metric, measured] : runs_[run].measured)
          result[next++] = residual({run, metric}, outcome);
        if (fill_)
          result[next++] = one_sided_error(outcome.metrics[*fill_], runs_[run].fits.value_or(true));
      }
    };
    return solve({.update = update,
                  .weights = Eigen::Map<const VectorXd>(weights.data(), std::ssize(weights)),
                  .scale = typical_error,
                  .lower = unknowns_.lower(),
                  .upper = unknowns_.upper(),
                  .difference_step = difference_step()});
  }

  /// Numbers the runs by the values of the parameters that are left out together.
  [[nodiscard]] std::vector<std::size_t> group_runs() const {
    std::map<std::string, std::size_t> seen;
    std::vector<std::size_t> groups;
    for (const MeasuredRun& run : runs_) {
      std::string key;
      for (std::size_t i = 0; i < spec_.parameters.size(); ++i) {
        if (spec_.parameters[i].group == spec_.held_out_group)
          key += exact_number(run.point.values[i]) + " ";
      }
      groups.push_back(seen.try_emplace(key, seen.size()).first->second);
    }
    return groups;
  }

  ErrorLists cross_validate(Calibration& result) {
    std::vector<std::size_t> groups = group_runs();
    result.left_out_groups = std::ranges::max(groups) > 0;
    if (!result.left_out_groups) std::iota(groups.begin(), groups.end(), 0);
    result.folds = groups.size() > 1 ? std::min(std::ranges::max(groups) + 1, most_folds) : 0;

    ErrorLists errors;
    if (result.folds == 0) return errors;
    ProgressMeter progress(context_.on_progress, result.folds, 0, 1, "folds");
    for (std::size_t fold = 0; fold < result.folds; ++fold) {
      std::vector<std::size_t> kept;
      std::vector<std::size_t> left_out;
      for (std::size_t run = 0; run < runs_.size(); ++run)
        (groups[run] % result.folds == fold ? left_out : kept).push_back(run);
      const VectorXd unknowns = fit(kept).unknowns;
      for (const std::size_t run : left_out) add_errors(run, unknowns, errors);
      progress.advance(1);
      progress.show();
    }
    return errors;
  }

  const ModelSpec& spec_;
  Fitting fitting_;
  const Context& context_;
  const std::vector<MeasuredRun>& runs_;
  std::vector<std::size_t> everything_;
  std::optional<std::size_t> fill_;
  Unknowns unknowns_;
  const VectorXd start_;
  RunPredictor predictor_;
  /// The outliers, which count in no fit and no error.
  std::set<Measurement> outliers_;
};

}  // namespace

Calibration calibrate(const Model& model, const std::vector<MeasuredRun>& runs,
                      const LoggedConstants& known, Fitting fitting, const Context& context) {
  if (runs.empty()) return {};
  return Calibrator(model, runs, known, fitting, context).calibrate();
}

}  // namespace isopleth
