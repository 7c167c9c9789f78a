// Two ways in which an evaluator can spare a sweep work. Neither may change a result by one bit.
#pragma once

#include <span>
#include <vector>

#include "models/core/outcome.hpp"

namespace isopleth {

/// A value of the objective that no candidate of a group can beat, found without evaluating any.
class ObjectiveBound {
 public:
  virtual ~ObjectiveBound() = default;

  /// Lets the candidates of a group differ in this parameter, which may loosen the bound. False if
  /// it cannot hold over them.
  virtual bool let_vary(std::size_t parameter) = 0;

  /// For the group that agrees with `point` in all other parameters. It is NaN where there is no
  /// bound, or where one of the group might fail. This counts as a call of the evaluator for the
  /// meaning of `first_changed_stage`.
  virtual double at(const Point& point, int first_changed_stage) = 0;
};

/// One parameter's or one metric's value in each of a run of points.
struct Column {
  std::size_t index;
  std::span<const double> values;
};

struct ColumnResults {
  /// A metric that is not among these is the same in every row.
  std::vector<Column> metrics;
  /// Positions in the model's list, as numbers.
  std::span<const double> bottlenecks;
};

/// Works out the last stage for many points at once.
class ColumnEvaluator {
 public:
  static constexpr std::size_t most_rows = 128;

  virtual ~ColumnEvaluator() = default;

  /// Whether rows may differ in this parameter. Such a one never decides if a point is feasible.
  [[nodiscard]] virtual bool takes(std::size_t parameter) const = 0;

  /// `point` is the first row, which the evaluator has just found feasible. The results last until
  /// the next call. Null where these rows must be evaluated one by one.
  virtual const ColumnResults* evaluate(const Point& point, std::span<const Column> parameters) = 0;
};

}  // namespace isopleth
