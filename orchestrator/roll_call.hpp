// Tells a frozen rank from a slow one. After its workers each rank has a heartbeat thread, which is
// given no work, and so answers at once for as long as the rank lives.
#pragma once

#include <vector>

#include "worker/transport.hpp"

namespace isopleth {

class RollCall {
 public:
  /// `threads` is the number of workers on a rank, or 0 if there are no heartbeat threads.
  RollCall(Transport& transport, int threads);

  [[nodiscard]] bool is_heartbeat(int worker) const;
  [[nodiscard]] bool is_silent(int worker) const;

  /// Calls this worker's rank, unless a call is still open.
  void call(int worker);
  void hear(int worker);

  /// Gives the workers of the ranks that have now left a call open for this many rounds. Rounds,
  /// unlike a clock, stand still while the whole job is suspended.
  std::vector<int> next_round(int patience);

 private:
  struct Rank {
    bool is_called = false;
    int rounds = 0;
    bool is_silent = false;
  };

  [[nodiscard]] std::size_t rank_of(int worker) const;

  Transport& transport_;
  int threads_;
  std::vector<Rank> ranks_;
};

}  // namespace isopleth
