// Decides which items the master hands out, until the end or a stop: every item that the journal
// lacks, or those that a search picks.
#pragma once

#include "orchestrator/deduplicator.hpp"
#include "orchestrator/master.hpp"
#include "orchestrator/run.hpp"
#include "orchestrator/task_builder.hpp"

namespace isopleth {

class Dispatcher {
 public:
  /// `threads_per_rank` is as in `MasterOptions`.
  Dispatcher(const Sweep& sweep, Journal& journal, TaskBuilder& tasks, Transport& transport,
             int threads_per_rank, std::function<Stop()> stop);

  RunResult run_all(const ProgressCallback& on_progress);
  RunResult run_search(Index budget, const ProgressCallback& on_progress);

 private:
  /// False if it was stopped first.
  bool fill(const std::vector<Index>& items, ProgressMeter& progress);

  const Sweep& sweep_;
  Journal& journal_;
  TaskBuilder& tasks_;
  Deduplicator deduplicator_;
  Master master_;
  Index evaluated_ = 0;
};

}  // namespace isopleth
