#include "api/periods.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/core/text.hpp"

namespace isopleth::api {
namespace {

constexpr std::size_t most_rows = 24;

/// Of the periods that have a value.
double merged(const std::string& name, std::span<const double> periods) {
  std::vector<double> values(periods.begin(), periods.end());
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return no_value;
  if (name.ends_with("_ms")) return std::ranges::max(values);
  if (name.ends_with("_attainment")) return std::ranges::min(values);
  return std::accumulate(values.begin(), values.end(), 0.0) / real(std::ssize(values));
}

}  // namespace

Records periods_of(const Findings& findings) {
  Records periods;
  for (std::size_t row = 0; row < findings.periods.size(); ++row) {
    for (const Finding& finding : findings.periods[row]) {
      const double* const number = std::get_if<double>(&finding.value);
      if (number == nullptr) continue;
      const std::size_t column =
          index_named(periods.columns, finding.name).value_or(periods.columns.size());
      if (column == periods.columns.size())
        periods.columns.push_back({finding.name, std::vector(findings.periods.size(), no_value)});
      periods.columns[column].values[row] = *number;
    }
  }
  return periods;
}

void add_periods(Answer& answer, const Records& periods) {
  if (periods.columns.empty()) return;
  const std::size_t count = periods.columns.front().values.size();
  const std::size_t in_a_row = (count + most_rows - 1) / most_rows;
  Rows rows;
  for (const Records::Column& column : periods.columns) rows.headings.push_back({column.name});
  for (std::size_t first = 0; first < count; first += in_a_row) {
    std::vector<Value>& line = rows.lines.emplace_back();
    for (const Records::Column& column : periods.columns) {
      const auto own = std::span(column.values).subspan(first, std::min(in_a_row, count - first));
      line.emplace_back(line.empty() ? own.front() : merged(column.name, own));
    }
  }
  answer.add_table(in_a_row == 1 ? "Over time"
                                 : fmt::format("Over time, {} periods a row: their mean, but the "
                                               "worst latency and attainment",
                                               in_a_row),
                   rows);
}

}  // namespace isopleth::api
