// What the master and its workers say to each other, as Boost.Serialization binary archives. Bulk
// data travels as byte vectors, which an archive copies in one piece.
#pragma once

#include "hdf5_schema/journal_format.hpp"
#include "sweeps/sweep.hpp"

namespace isopleth {

/// Sent once to every other rank. It holds all the input files, so ranks need no shared disk.
struct WorkerSetup {
  SweepSource source;
  Tiling tiling;
  int threads = 1;
  /// Whether a rank has one more thread, which only answers roll calls.
  bool has_heartbeat = false;
  /// With a limit, every cell runs in a child process.
  Seconds cell_seconds = unbounded;
  /// For the ranks that can see it. Empty if every record is to be sent.
  std::string shard_folder{};
};

struct Task {
  Index item = 0;
  /// If so, only these cells are computed, and those are marked failed; both by offset in the tile.
  bool is_listed = false;
  std::vector<Index> cells{};
  std::vector<Failure> failed{};
  /// A record of the same item, whose cells that are not pending go into the answer. May be empty.
  Buffer known{};
  /// For `Evaluator::take_as_measured`.
  std::vector<double> measured{};
  /// In a child process, if there can be one.
  bool is_isolated = false;
};

struct TaskResult {
  Index item = 0;
  /// A journal frame, ready to append.
  Buffer record{};
  /// Set instead where the worker itself broke. A model that throws only fails its cell.
  std::string error{};
  /// Set instead of the record where that is in the worker's shard.
  std::optional<Place> place{};
  /// Whether a cell ended a child process.
  bool has_crashed = false;
};

/// Sent to every other rank once the cube is whole, or the run has stopped.
struct RunEnding {
  bool is_finished = false;
  /// Set instead where the master threw.
  std::string error{};
  bool is_bad_input = false;
};

template <class Contents>
Buffer pack(const Contents& message);

template <class Contents>
Contents unpack(const Buffer& bytes);

}  // namespace isopleth
