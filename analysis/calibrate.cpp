#include "analysis/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "analysis/least_squares.hpp"
#include "models/core/error.hpp"
#include "models/core/records.hpp"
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
/// Pinned means that the data removed half of the prior's variance.
constexpr double pinned_uncertainty = 0.707;

double at_index(const VectorXd& vector, std::size_t i) {
  return vector[static_cast<Eigen::Index>(i)];
}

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
  std::ranges::sort(errors);
  return {.mean = std::accumulate(errors.begin(), errors.end(), 0.0) /
                  static_cast<double>(errors.size()),
          .median = (errors[(errors.size() - 1) / 2] + errors[errors.size() / 2]) / 2};
}

/// A run that is off by more than the cap says little about nine others in ten.
double mean_log_error(const std::vector<double>& errors) {
  constexpr double cap = 0.7;
  double sum = 0;
  for (const double error : errors) sum += std::fmin(cap, std::abs(std::log1p(error)));
  return sum / static_cast<double>(errors.size());
}

class Calibrator {
 public:
  Calibrator(const Model& model, const std::vector<MeasuredRun>& runs,
             const std::map<std::size_t, double>& known, Fitting fitting, const Context& context)
      : spec_(model.spec()),
        fitting_(fitting),
        context_(context),
        runs_(runs),
        fill_(index_named(spec_.metrics, spec_.fill_metric)) {
    for (const MeasuredRun& run : runs) {
      starts_.push_back(at(run.place, [&] { return model.constants_at(run.point.point()); }));
      for (const auto& [constant, value] : known) starts_.back().values[constant] = value;
      has_factors_ = has_factors_ || starts_.back().stack != starts_.front().stack;
      EvaluatorOptions options{.fidelity = run.fidelity};
      for (const auto& [metric, value] : run.measured) options.wanted.push_back(metric);
      if (!run.record_lines.empty()) {
        options.fidelity = spec_.fidelity_index("event");
        options.records = &records_;
      }
      has_events_ = has_events_ || options.fidelity != Fidelity::analytic;
      evaluators_.push_back(model.evaluator(options));
    }
    for (std::size_t constant = 0; constant < spec_.constants.size(); ++constant) {
      if (fitting != Fitting::none && spec_.constants[constant].spread > 0 &&
          !known.contains(constant))
        add_unknowns(constant);
    }
  }

  Calibration calibrate() {
    std::vector<std::size_t> everything(runs_.size());
    std::iota(everything.begin(), everything.end(), 0);
    const VectorXd start = VectorXd::Zero(std::ssize(unknowns_));
    for (const std::size_t run : everything) refuse_if_unpredictable(run, start);
    const Solution solution = unknowns_.empty() ? Solution{} : fit(everything);

    Calibration result{.constants = unknowns_, .has_factors = has_factors_};
    describe_constants(solution, result);
    ErrorLists before;
    ErrorLists after;
    for (const std::size_t run : everything) {
      add_errors(run, start, before);
      add_errors(run, solution.unknowns, after);
      if (measures_a_quantity(runs_[run]))
        result.features.push_back(
            evaluators_[simulated_run_]->features(runs_[run].point.point(), outcome_));
      if (!outcome_.feasible && runs_[run].fits.value_or(true))
        result.predicted_infeasible.push_back(runs_[run].place);
    }
    ErrorLists held_out =
        fitting_ == Fitting::cross_validated ? cross_validate(result) : ErrorLists{};
    // Without runs left out, the fitted errors grow by the share of them that the fit used up.
    const double used = static_cast<double>(unknowns_.size()) - solution.covariance.trace();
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
  using Range = std::pair<double, double>;
  using ErrorLists = std::map<std::size_t, std::vector<double>>;

  void describe_constants(const Solution& solution, Calibration& result) const {
    const auto spread = [&](std::size_t i) {
      return spec_.constants[unknowns_[i].constant].spread;
    };
    for (std::size_t i = 0; i < unknowns_.size(); ++i) {
      const VectorXd column = solution.covariance.col(static_cast<Eigen::Index>(i));
      const double uncertainty = std::sqrt(at_index(column, i));
      result.constants[i].value = value_of(i, solution.unknowns);
      result.constants[i].uncertainty = uncertainty * spread(i);
      result.constants[i].is_pinned = uncertainty < pinned_uncertainty;
      result.covariance.entries.push_back({unknowns_[i].constant, unknowns_[i].scope});
      std::vector<double>& row = result.covariance.rows.emplace_back();
      for (std::size_t j = 0; j <= i; ++j)
        row.push_back(at_index(column, j) * spread(i) * spread(j));
    }
  }

  [[nodiscard]] bool measures_a_quantity(const MeasuredRun& run) const {
    return std::ranges::any_of(spec_.quantities, [&](const Quantity& quantity) {
      return std::ranges::any_of(run.measured, [&](const auto& one) {
        return index_of(quantity.measured_as, spec_.metrics[one.first].name).has_value();
      });
    });
  }

  /// One for all runs, or one for each architecture where the constant differs by architecture.
  /// Where it differs by stack, each stack's factor is one more.
  void add_unknowns(std::size_t constant) {
    constexpr double rounding = 1e-9;
    const Constant& declared = spec_.constants[constant];
    std::map<Platform, double> values;
    std::map<Platform, double> factors;
    for (const ConstantsAt& start : starts_) {
      const double factor = has_factors_ ? start.factors[constant] : 1;
      values[{.architecture = start.architecture}] = start.values[constant] / factor;
      if (has_factors_ && !start.stack.empty() && (declared.per_stack || factor != 1))
        factors[{.stack = start.stack}] = factor;
    }
    const double first = values.begin()->second;
    const bool differs = std::ranges::any_of(values, [&](const auto& entry) {
      return std::abs(entry.second - first) > rounding * first;
    });
    if (!differs && !declared.per_architecture) values = {{{}, first}};
    if (first > 0) values.merge(factors);
    for (const auto& [scope, start] : values) {
      if (start > 0) unknowns_.push_back({.constant = constant, .scope = scope, .start = start});
    }
  }

  /// A factor has no range of its own.
  [[nodiscard]] Range range_of(const FittedConstant& unknown) const {
    const Constant& declared = spec_.constants[unknown.constant];
    if (!unknown.scope.stack.empty()) return {0, std::numeric_limits<double>::infinity()};
    return {std::max(0.0, declared.minimum), declared.maximum};
  }

  [[nodiscard]] double value_of(std::size_t i, const VectorXd& unknowns) const {
    const auto [least, most] = range_of(unknowns_[i]);
    const double spread = spec_.constants[unknowns_[i].constant].spread;
    return std::clamp(unknowns_[i].start * std::exp(spread * at_index(unknowns, i)), least, most);
  }

  [[nodiscard]] bool bears_on(std::size_t unknown, std::size_t run) const {
    const Platform& scope = unknowns_[unknown].scope;
    const ConstantsAt& start = starts_[run];
    return (scope.architecture.empty() || scope.architecture == start.architecture) &&
           (scope.stack.empty() || scope.stack == start.stack);
  }

  [[nodiscard]] std::vector<double> values_of(const VectorXd& unknowns) const {
    std::vector<double> values(unknowns_.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = value_of(i, unknowns);
    return values;
  }

  /// Leaves the prediction in `outcome_`.
  void predict(std::size_t run, const std::vector<double>& values) {
    std::vector<double> constants = starts_[run].values;
    for (std::size_t i = 0; i < unknowns_.size(); ++i) {
      if (bears_on(i, run)) constants[unknowns_[i].constant] *= values[i] / unknowns_[i].start;
    }
    for (std::size_t i = 0; i < constants.size(); ++i)
      constants[i] =
          std::clamp(constants[i], spec_.constants[i].minimum, spec_.constants[i].maximum);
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
  }

  /// Over those that the simulation has a value for.
  [[nodiscard]] double mean_of_records(std::size_t metric,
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

  void refuse_if_unpredictable(std::size_t run, const VectorXd& start) {
    predict(run, values_of(start));
    std::map<std::size_t, double> needed = runs_[run].measured;
    if (fill_) needed.emplace(*fill_, 1);
    for (const auto& [metric, measured] : needed) {
      if (outcome_.metrics[metric] > 0) continue;
      throw InputError(
          "{}: the model has no {} for this run{}; correct the row, or leave it out",
          runs_[run].place, spec_.metrics[metric].name,
          outcome_.feasible ? "" : ", because " + spec_.reasons[outcome_.reason].meaning);
    }
  }

  void add_errors(std::size_t run, const VectorXd& unknowns, ErrorLists& lists) {
    predict(run, values_of(unknowns));
    for (const auto& [metric, measured] : runs_[run].measured)
      lists[metric].push_back(outcome_.metrics[metric] / measured - 1);
    if (const std::optional<bool> fits = runs_[run].fits; fits && fill_)
      lists[*fill_].push_back((outcome_.metrics[*fill_] <= 1) == *fits ? 0 : 1);
  }

  Solution fit(const std::vector<std::size_t>& runs) {
    std::map<std::size_t, double> table_lengths;
    for (const std::size_t run : runs) ++table_lengths[runs_[run].table];
    const auto tables = static_cast<double>(table_lengths.size());
    const double worth = std::max(most_independent_runs, independent_runs_in_a_table * tables);
    const double each_table = std::min(worth, static_cast<double>(runs.size())) / tables;
    std::vector<double> weights;
    for (const std::size_t run : runs)
      weights.insert(weights.end(), runs_[run].measured.size() + (fill_ ? 1 : 0),
                     each_table / table_lengths[runs_[run].table]);

    const auto update = [&](const VectorXd& unknowns, std::optional<std::size_t> changed,
                            VectorXd& result) {
      context_.throw_if_stopped();
      const std::vector<double> values = values_of(unknowns);
      Eigen::Index next = 0;
      for (const std::size_t run : runs) {
        if (changed && !bears_on(*changed, run)) {
          next += std::ssize(runs_[run].measured) + (fill_ ? 1 : 0);
          continue;
        }
        predict(run, values);
        for (const auto& [metric, measured] : runs_[run].measured)
          result[next++] =
              std::log(outcome_.metrics[metric] / measured) / spec_.metrics[metric].noise;
        if (fill_)
          result[next++] =
              one_sided_error(outcome_.metrics[*fill_], runs_[run].fits.value_or(true));
      }
    };
    return solve({.update = update,
                  .weights = Eigen::Map<const VectorXd>(weights.data(), std::ssize(weights)),
                  .scale = typical_error,
                  .lower = bounds(&Range::first),
                  .upper = bounds(&Range::second),
                  .difference_step = has_events_ ? step_over_events : smooth_step});
  }

  [[nodiscard]] VectorXd bounds(double Range::* end) const {
    VectorXd result(std::ssize(unknowns_));
    std::ranges::transform(unknowns_, result.begin(), [&](const FittedConstant& unknown) {
      return std::log(range_of(unknown).*end / unknown.start) /
             spec_.constants[unknown.constant].spread;
    });
    return result;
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
  std::optional<std::size_t> fill_;
  /// For each run.
  std::vector<ConstantsAt> starts_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
  bool has_factors_ = false;
  std::vector<FittedConstant> unknowns_;
  Outcome outcome_;

  /// The last simulation, which all the runs of a table of records share.
  bool has_events_ = false;
  std::pair<std::size_t, std::vector<double>> simulated_;
  std::size_t simulated_run_ = 0;
  Records records_;
  std::vector<std::size_t> row_of_line_;
};

}  // namespace

Calibration calibrate(const Model& model, const std::vector<MeasuredRun>& runs,
                      const std::map<std::size_t, double>& known, Fitting fitting,
                      const Context& context) {
  if (runs.empty()) return {};
  return Calibrator(model, runs, known, fitting, context).calibrate();
}

}  // namespace isopleth
