// The part of the walk that hands its innermost cells to the model a column at a time.
#include <algorithm>

#include "models/core/overflow.hpp"
#include "sweeps/walk.hpp"

namespace isopleth {

bool Walk::fits_a_column(const Loop& loop) const {
  if (columns_ == nullptr || loop.count == 1) return false;
  const Axis& axis = sweep_.dimensions[loop.dimension];
  return axis.variables.size() == 1 && axis.given.empty() &&
         sweep_.is_parameter(axis.variables.front()) && columns_->takes(axis.variables.front()) &&
         loop.rules.derived.empty() && loop.rules.require.empty();
}

void Walk::lay_out_rows() {
  // A shorter column does not repay its setting up.
  constexpr Index fewest_rows = 4;
  std::size_t first = loops_.size();
  Index rows = 1;
  while (first > 0 && fits_a_column(loops_[first - 1])) rows *= loops_[--first].count;
  rows_.first_level = rows < fewest_rows ? loops_.size() : first;
  if (rows < fewest_rows) return;

  rows_.offsets.assign(rows, 0);
  rows_.values.clear();
  row_parameters_.clear();
  for (const Loop& loop : std::span(loops_).subspan(first)) {
    const Axis& axis = sweep_.dimensions[loop.dimension];
    std::vector<double>& values = rows_.values.emplace_back(rows);
    for (Index row = 0; row < rows; ++row) {
      const Index turn = row / loop.cells_within % loop.count;
      values[row] = axis.value(loop.first + turn);
      rows_.offsets[row] += turn * loop.cell_stride;
    }
    row_parameters_.push_back({.index = axis.variables.front()});
  }
}

/// The first row of each column is evaluated alone, for what all its rows share.
void Walk::visit_rows(const Place& first) {
  const auto visit_row = [&](std::size_t row) {
    set_row(row);
    const Place place{.cell = first.cell + rows_.offsets[row], .blocked = first.blocked};
    visit(place);
    return static_cast<Status>(values_.status[place.cell]);
  };
  const std::size_t rows = rows_.offsets.size();
  for (std::size_t row = 0; row < rows; row += ColumnEvaluator::most_rows) {
    const std::size_t count = std::min(ColumnEvaluator::most_rows, rows - row);
    if (visit_row(row) == Status::ok && record_rows(first.cell, row, count)) continue;
    for (std::size_t other = row + 1; other < row + count; ++other) visit_row(other);
  }
}

void Walk::set_row(std::size_t row) {
  for (std::size_t i = 0; i < rows_.values.size(); ++i) {
    const Loop& loop = loops_[rows_.first_level + i];
    const Axis& axis = sweep_.dimensions[loop.dimension];
    frame_.values()[axis.variables.front()] = rows_.values[i][row];
    first_changed_stage_ = std::min(first_changed_stage_, axis.stage);
  }
}

/// False, with the rows to be visited one by one, if the model declines or a metric overflows.
bool Walk::record_rows(Index first_cell, std::size_t first_row, std::size_t count) {
  for (std::size_t i = 0; i < row_parameters_.size(); ++i)
    row_parameters_[i].values = std::span(rows_.values[i]).subspan(first_row, count);
  const ColumnResults* results = columns_->evaluate(frame_.point_values().point(), row_parameters_);
  if (results == nullptr) return false;

  const std::span<const Index> offsets = std::span(rows_.offsets).subspan(first_row, count);

  for (std::size_t column = 0; column < values_.metrics.size(); ++column) {
    const std::size_t metric = sweep_.stored[column];
    const std::span<float> cells = std::span(values_.metrics[column]).subspan(first_cell);
    const auto varying = std::ranges::find(results->metrics, metric, &Column::index);
    if (varying == results->metrics.end()) {
      const auto shared = static_cast<float>(outcome_.metrics[metric]);
      for (const Index offset : offsets) cells[offset] = shared;
      continue;
    }
    // In a loop of their own, the rounding and the check go a vector at a time.
    const std::span<float> rounded = rows_.rounded;
    int overflowing = 0;
    for (std::size_t row = 0; row < count; ++row) {
      rounded[row] = static_cast<float>(varying->values[row]);
      overflowing += overflows(rounded[row]) ? 1 : 0;
    }
    if (overflowing > 0) return false;
    for (std::size_t row = 0; row < count; ++row) cells[offsets[row]] = rounded[row];
  }
  const std::span statuses = std::span(values_.status).subspan(first_cell);
  for (const Index offset : offsets) statuses[offset] = static_cast<std::uint8_t>(Status::ok);
  const std::span bottlenecks = std::span(values_.bottleneck).subspan(first_cell);
  const std::span<const double> found = results->bottlenecks;
  for (std::size_t row = 0; row < count && has_bottlenecks_; ++row)
    bottlenecks[offsets[row]] = static_cast<std::uint8_t>(found[row] + 1);
  values_.evaluated += count - 1;
  return true;
}

}  // namespace isopleth
