#include "api/measured_runs.hpp"

#include <algorithm>
#include <map>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::api {
namespace {

constexpr std::string_view measured_prefix = "measured_";

/// The metric that each measured column is compared with.
using ColumnMetrics = std::map<std::size_t, std::size_t>;

std::map<std::size_t, double> measurements(const Table& table, const Table::Row& row,
                                           const ColumnMetrics& columns, const ModelSpec& spec,
                                           const std::string& place, double minimum) {
  std::map<std::size_t, double> measured;
  for (const auto& [column, metric] : columns) {
    const std::string text = table.columns[column].with_unit(row.cells[column]);
    const Parameter measurement{
        .name = table.columns[column].name, .unit = spec.metrics[metric].unit, .minimum = minimum};
    const double value = text.empty() ? 0 : parse_at(place, measurement, text);
    if (value > 0) measured[metric] = value;
  }
  return measured;
}

std::vector<MeasuredRun> runs_in(PointRequest& request, const Table& table,
                                 const std::string& origin, const std::vector<std::string>& keep) {
  const ModelSpec& spec = request.spec();
  const PointColumns given = columns_of(table, origin);
  const PointTable points(request, given, keep);
  const Parameter fits{.name = "measured_fits", .kind = Kind::boolean};
  const bool reads_fits = !spec.fill_metric.empty() && !index_of(keep, fits.name);
  const std::size_t none = table.columns.size();
  const std::size_t fits_column =
      reads_fits ? index_named(table.columns, fits.name).value_or(none) : none;
  ColumnMetrics columns;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string& name = table.columns[i].name;
    if (!name.starts_with(measured_prefix) || index_of(keep, name) || i == fits_column) continue;
    columns[i] = at(fmt::format("{}: {} (--keep passes a column over)", origin, name),
                    [&] { return spec.metric_index(name.substr(measured_prefix.size())); });
  }
  std::vector<MeasuredRun> runs;
  for (std::size_t row = 0; row < given.rows; ++row) {
    MeasuredRun run{.place = given.place_of(row), .point = request.point};
    if (const auto id = index_named(table.columns, "id")) run.id = table.rows[row].cells[*id];
    points.move_to(row, run.point);
    run.fidelity = request.options_at(run.point).fidelity;
    run.measured = measurements(table, table.rows[row], columns, spec, run.place, 1e-12);
    if (fits_column != none && !table.rows[row].cells[fits_column].empty())
      run.fits = parse_at(run.place, fits, table.rows[row].cells[fits_column]) != 0;
    if (!run.measured.empty() || run.fits) runs.push_back(std::move(run));
  }
  return runs;
}

/// Those like `measured_ttft_ms`, which only a single request has.
ColumnMetrics record_columns(const Table& table, const ModelSpec& spec) {
  ColumnMetrics columns;
  for (std::size_t metric = 0; metric < spec.metrics.size(); ++metric) {
    const std::string& record = spec.metrics[metric].mean_of;
    const auto column = index_named(table.columns, std::string(measured_prefix) + record);
    if (column && !record.empty()) columns[*column] = metric;
  }
  return columns;
}

/// The file is its own workload. One request's time depends on the luck of its arrival, so requests
/// are compared in runs of neighbours. Those without measurements are load all the same.
std::vector<MeasuredRun> runs_of_records(PointRequest& request, const Table& table,
                                         const std::string& origin) {
  constexpr std::size_t most_runs = 20;
  constexpr std::size_t fewest_in_a_run = 5;
  const ModelSpec& spec = request.spec();
  PointValues point = request.point;
  const std::size_t source = spec.parameter_index(spec.record_source);
  if (point.given[source] != 0)
    throw InputError("{} is its own {}; leave that parameter out", origin, spec.record_source);
  if (request.names_fidelity && request.options.fidelity != spec.fidelity_index("event"))
    throw InputError("only events can replay the requests of {}; leave out --fidelity", origin);
  point.give(source, request.settings.parse(source, origin));
  at(origin, [&] { request.settings.check(point); });

  const ColumnMetrics columns = record_columns(table, spec);
  std::vector<std::pair<std::size_t, std::map<std::size_t, double>>> records;
  for (const Table::Row& row : table.rows) {
    auto measured =
        measurements(table, row, columns, spec, fmt::format("{}:{}", origin, row.line), 0);
    if (!measured.empty()) records.emplace_back(row.line, std::move(measured));
  }
  std::vector<MeasuredRun> runs(
      std::min(most_runs, (records.size() + fewest_in_a_run - 1) / fewest_in_a_run),
      {.point = point});
  for (std::size_t i = 0; i < records.size(); ++i) {
    const auto& [line, measured] = records[i];
    MeasuredRun& run = runs[i * runs.size() / records.size()];
    if (run.place.empty()) run.place = fmt::format("{}:{} and on", origin, line);
    for (const auto& [metric, value] : measured) {
      run.record_lines[metric].push_back(line);
      run.measured[metric] +=
          (value - run.measured[metric]) / static_cast<double>(run.record_lines[metric].size());
    }
  }
  return runs;
}

}  // namespace

std::vector<MeasuredRun> read_measured_runs(PointRequest& request, const Table& table,
                                            const std::string& origin,
                                            const std::vector<std::string>& keep) {
  std::vector<MeasuredRun> runs = record_columns(table, request.spec()).empty()
                                      ? runs_in(request, table, origin, keep)
                                      : runs_of_records(request, table, origin);
  if (runs.empty())
    throw InputError("{} has no measurements; fill in a column such as measured_{}", origin,
                     request.spec().metrics.front().name);
  return runs;
}

}  // namespace isopleth::api
