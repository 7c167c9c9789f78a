#include "worker/worker.hpp"

#include <algorithm>

#include "worker/cube_layout.hpp"

namespace isopleth {
namespace {

/// Tiles that differ only along axes which an input lacks have the same chunk; the first stores it.
bool stores_chunk(const StoredInput& input, Position origin) {
  for (const std::size_t axis : input.axes) origin[axis] = 0;
  return std::ranges::all_of(origin, [](Index start) { return start == 0; });
}

template <class Code>
StatusCounts count_statuses(const std::vector<Code>& codes) {
  StatusCounts counts{};
  for (const Status status : {Status::ok, Status::infeasible, Status::failed})
    counts.at(static_cast<std::size_t>(status)) =
        static_cast<Index>(std::ranges::count(codes, static_cast<Code>(status)));
  return counts;
}

}  // namespace

Worker::Worker(const Sweep& sweep, Tiling tiling)
    : sweep_(sweep),
      tiling_(std::move(tiling)),
      stored_inputs_(stored_inputs_of(sweep)),
      walk_(sweep),
      frame_(sweep) {
  for (const CubeVariable& variable : cube_variables(sweep).variables)
    encodings_.push_back(variable.encoding());
  if (sweep.is_validation()) comparison_ = std::make_unique<Comparison>(sweep);
}

void Worker::stop_on(const std::stop_token& stop) {
  walk_.stop_on(stop);
  if (comparison_) comparison_->stop_on(stop);
}

Record Worker::work(const Task& task, const std::function<void(Index)>& on_cell) {
  const Box cells = tiling_.cells_of(task.item);
  const Selection listed{task.cells, task.failed, on_cell};
  const Selection* selection = task.is_listed ? &listed : nullptr;
  walk_.take_as_measured(task.measured);
  const TileValues& values =
      walk_.evaluate(cells, tiling_.cells.tile, tiling_.candidates_of(task.item), selection);

  Record record{.item = task.item,
                .counts = count_statuses(values.status),
                .nearest = values.nearest,
                .failures = values.failures};
  if (!values.standings.empty()) record.standing = values.standings.front();
  // The usual case skips the copy to doubles: the results go straight into their chunks.
  const bool is_plain = task.known.empty() && !comparison_;
  Columns columns;
  if (is_plain) {
    for (const auto* codes : {&values.status, &values.reason, &values.bottleneck})
      record.chunks.push_back(encoder_.encode(*codes));
    for (const std::vector<float>& metric : values.metrics)
      record.chunks.push_back(encoder_.encode(metric));
  } else {
    columns = result_columns(values);
  }
  for (const StoredInput& input : stored_inputs_)
    columns.push_back(input_column(input, cells, values));
  if (comparison_)
    comparison_->add_columns(cells, tiling_.cells.tile, selection, values, columns,
                             record.failures);
  if (!task.known.empty()) overlay(decode_record(task.known), columns, record);
  if (!is_plain) record.counts = count_statuses(columns[CubeLayout::status]);

  for (const std::vector<double>& column : columns)
    record.chunks.push_back(
        column.empty() ? Buffer{} : encoder_.encode(column, encodings_[record.chunks.size()]));
  std::ranges::sort(record.failures, {}, &Failure::cell);
  return record;
}

std::vector<double> Worker::input_column(const StoredInput& input, const Box& cells,
                                         const TileValues& values) {
  // A search may never try that first one.
  if (!sweep_.is_search() && !stores_chunk(input, cells.origin)) return {};
  return stored_input_values(input, sweep_, frame_, cells, tiling_.cells.tile, values);
}

/// Takes over each cell that is not pending in `known`.
void Worker::overlay(const Record& known, Columns& columns, Record& record) const {
  std::vector<double> status(volume(tiling_.cells.tile));
  std::vector<double> values = status;
  decode_chunk(known.chunks.at(CubeLayout::status), encodings_[CubeLayout::status], status);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (known.chunks.at(i).empty() || columns[i].size() != status.size()) continue;
    decode_chunk(known.chunks[i], encodings_[i], values);
    for (std::size_t cell = 0; cell < status.size(); ++cell) {
      if (static_cast<Status>(status[cell]) != Status::pending) columns[i][cell] = values[cell];
    }
  }
  record.standing = std::min(record.standing, known.standing);
  for (std::size_t reason = 0; reason < known.nearest.size(); ++reason)
    record.nearest.at(reason).keep_nearer(known.nearest[reason]);
  std::ranges::copy(known.failures, std::back_inserter(record.failures));
}

TaskResult Worker::answer(const Task& task, const std::function<void(Index)>& on_cell) noexcept {
  TaskResult result{.item = task.item};
  try {
    result.record = encode_record(work(task, on_cell));
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  return result;
}

Answerer worker_for(std::shared_ptr<const Sweep> sweep, const Tiling& tiling) {
  return [sweep = std::move(sweep), tiling, worker = std::shared_ptr<Worker>()](
             const Task& task, const std::stop_token& stop) mutable {
    if (!worker) worker = std::make_shared<Worker>(*sweep, tiling);
    worker->stop_on(stop);
    return worker->answer(task);
  };
}

}  // namespace isopleth
