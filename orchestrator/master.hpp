// The master hands out the items that the journal lacks, on demand, and commits what comes back.
#pragma once

#include <unordered_map>

#include "hdf5_schema/journal.hpp"
#include "models/core/context.hpp"
#include "orchestrator/roll_call.hpp"
#include "worker/messages.hpp"
#include "worker/transport.hpp"

namespace isopleth {

struct MasterOptions {
  std::function<Task(Index item)> task_for = [](Index item) { return Task{item}; };
  std::function<Stop()> stop = [] { return Stop::none; };
  /// If so, a drain waits for every item that is out, and none counts as stalled before one is
  /// done.
  bool is_dear = false;
  /// If so, an item goes to a second worker only when its rank has long been silent.
  bool is_paid = false;
  /// As `RollCall` takes it.
  int threads_per_rank = 0;
};

class Master {
 public:
  Master(Journal& journal, Transport& transport, MasterOptions options = {});

  /// Returns when the journal has these items, or by default all, or after a stop; either way the
  /// ledger is on disk. The result is the number of evaluations made.
  Index fill(ProgressMeter& progress, std::optional<std::vector<Index>> items = {});

 private:
  struct WorkerState {
    /// Tasks that it has not answered, and of their items those that are still expected of it.
    std::size_t tasks = 0;
    std::vector<Index> items{};
    /// When it began the one in hand.
    Seconds since = 0;
  };
  struct Outstanding {
    Seconds sent = 0;
    int copies = 0;
    Index evaluations = 0;
  };

  [[nodiscard]] bool has_work() const;
  bool must_stop();
  [[nodiscard]] bool can_take(int worker, std::size_t up_to) const;
  void top_up(int worker, std::size_t up_to);
  void top_up_all();
  void hand_out(int worker, Index item, bool is_second_try);
  void commit_and_send();
  void take_answers(ProgressMeter& progress);
  void take(const Message& message, ProgressMeter& progress);
  void make_rounds();
  void take_back_from_silent_ranks();
  void copy_stalled();

  Journal& journal_;
  Transport& transport_;
  MasterOptions options_;
  RollCall roll_call_;
  std::vector<WorkerState> workers_;
  std::size_t working_threads_ = 0;

  std::optional<std::vector<Index>> wanted_;
  /// How many items nobody has had yet, and where the search for the next starts.
  Index fresh_ = 0, next_ = 0;
  std::unordered_map<Index, Outstanding> out_;
  /// Taken back from silent ranks, to go out before any that is fresh.
  std::unordered_map<Index, Outstanding> returned_;
  /// Tasks wait here until the ledger has their hand-outs.
  std::vector<Message> unsent_;

  Index evaluated_ = 0;
  Seconds slowest_ = 0;
  std::optional<Seconds> draining_since_;
  Seconds last_rounds_ = transport_.now();
};

}  // namespace isopleth
