// A worker's side of the conversation with the master.
#pragma once

#include "hdf5_schema/shard.hpp"
#include "worker/transport.hpp"
#include "worker/worker.hpp"

namespace isopleth {

/// What each of a rank's threads has to work with.
struct Workshop {
  /// A task is computed in this process, or in a child; by whichever there is, and as the task says
  /// if there are both.
  Answerer in_process{}, isolated{};
  /// Without one every record is sent.
  std::shared_ptr<ShardWriter> shard{};
};

/// It answers each `Task` with a `TaskResult`, and a roll call, which is empty, with the same.
TaskHandler task_handler(Workshop workshop);

}  // namespace isopleth
