// Workers on threads of this process.
#pragma once

#include <future>
#include <list>
#include <memory>
#include <thread>

#include "models/core/cores.hpp"
#include "worker/transport.hpp"

namespace isopleth {

/// Threads that were told to stop in the middle of a long cell, which nothing can interrupt. A run
/// leaves them here, and does not wait. The destructor does.
class BusyThreads {
 public:
  BusyThreads() = default;
  BusyThreads(const BusyThreads&) = delete;
  BusyThreads& operator=(const BusyThreads&) = delete;

  void adopt(std::jthread thread, std::future<void> end);
  /// Whether any is still at work.
  [[nodiscard]] bool any();

 private:
  std::list<std::pair<std::future<void>, std::jthread>> threads_;
};

/// Each thread gets its own copy of `handler`.
std::unique_ptr<Transport> start_threads(int count, const TaskHandler& handler, BusyThreads& busy);

}  // namespace isopleth
