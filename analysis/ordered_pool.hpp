// Work that threads prepare side by side and the calling thread takes in order, so that what comes
// of it never depends on the threads.
#pragma once

#include <functional>

#include "models/core/box.hpp"

namespace isopleth {

struct OrderedPool {
  std::size_t threads = 1;

  /// At most this many items are prepared and not yet taken, so item `i` can use the slot
  /// `i % slots()`.
  [[nodiscard]] std::size_t slots() const { return threads == 1 ? 1 : threads + 3; }

  /// What either function throws ends the work, and reaches the caller in its item's turn. With one
  /// thread, that is the calling one.
  void run(Index items, const std::function<void(std::size_t thread, Index item)>& prepare,
           const std::function<void(Index item)>& take) const;
};

}  // namespace isopleth
