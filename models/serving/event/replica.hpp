// Ranks that step together, at the pace of the busiest. While a batch only decodes, each step takes
// a little longer than the last by the same amount, so the replica sums the series and jumps to the
// next finish, arrival or memory limit. The result is that of taking every step.
#pragma once

#include <utility>
#include <vector>

#include "models/serving/event/rank.hpp"

namespace isopleth::serving {

class Replica {
 public:
  /// `fleet` and `run_log` must outlive it.
  Replica(const Fleet& fleet, Role role, RunLog& run_log, std::size_t number);

  [[nodiscard]] const Rank& rank(std::size_t index) const { return ranks_[index]; }
  Rank& rank(std::size_t index) { return ranks_[index]; }

  /// These return when `finish` is next due: never, for a replica with nothing to do.
  Seconds start(Seconds now, std::vector<RequestId>& invited);
  /// Something has changed, so the ranks must plan again once the step under way is done, and
  /// at most `more_steps` after it.
  Seconds interrupt(Seconds now, Count more_steps = 0);

  [[nodiscard]] Count steps_under_way() const { return is_running_ ? stretch_.steps : 0; }
  /// Those of them that have started.
  [[nodiscard]] Count steps_begun(Seconds now) const {
    return is_running_ ? stretch_.steps_until(now) : 0;
  }

  void finish(std::vector<RequestId>& departed);

 private:
  bool holds_prompts();
  void stretch_decodes(const IterationTiming& timing, const Line& ruling);
  const IterationTiming& timing();
  void record(Seconds end);

  const Fleet* fleet_;
  RunLog* run_log_;
  Activity* activity_;
  std::size_t number_;
  std::vector<Rank> ranks_;

  bool is_running_ = false;
  /// Iterations since every rank had a prompt at once.
  Count since_balanced_ = 0;
  /// The greatest of each field over the ranks, but the sum of `all_tokens`.
  Batch batch_;
  double all_decodes_ = 0;
  Seconds read_growth_ = 0;
  Stretch stretch_;
  /// The latest batch with each number of decodes, without prompts and with. Its timing serves any
  /// other that differs only in its contexts.
  std::vector<std::pair<Batch, IterationTiming>> timed_;
};

}  // namespace isopleth::serving
