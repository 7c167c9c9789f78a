// Turns a work item into a journal record: evaluates it, and compresses the result.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "hdf5_schema/chunk_codec.hpp"
#include "hdf5_schema/journal_format.hpp"
#include "worker/comparison.hpp"
#include "worker/messages.hpp"

namespace isopleth {

class Worker {
 public:
  /// `sweep` must outlive the worker.
  Worker(const Sweep& sweep, Tiling tiling);

  void stop_on(const std::stop_token& stop);

  /// `on_cell` is told of each listed cell as it is begun.
  Record work(const Task& task, const std::function<void(Index)>& on_cell = {});

  /// The same, as a result that holds any error.
  TaskResult answer(const Task& task, const std::function<void(Index)>& on_cell = {}) noexcept;

 private:
  [[nodiscard]] std::vector<double> input_column(const StoredInput& input, const Box& cells,
                                                 const TileValues& values);
  void overlay(const Record& known, Columns& columns, Record& record) const;

  const Sweep& sweep_;
  Tiling tiling_;
  std::vector<StoredInput> stored_inputs_;
  /// For each of the cube's variables.
  std::vector<Encoding> encodings_;
  Walk walk_;
  Frame frame_;
  std::unique_ptr<Comparison> comparison_;
  ChunkEncoder encoder_;
};

/// Each copy has a worker of its own, made at its first task. It may throw.
using Answerer = std::function<TaskResult(const Task&, const std::stop_token&)>;

Answerer worker_for(std::shared_ptr<const Sweep> sweep, const Tiling& tiling);

}  // namespace isopleth
