#include "analysis/ordered_pool.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace isopleth {
namespace {

/// Which items are handed out, prepared and taken.
class Turns {
 public:
  Turns(Index items, std::size_t slots) : items_(items), slots_(slots) {}

  /// Waits until the next item's slot is free. Nothing once the work has ended.
  std::optional<Index> claim() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return claimed_ >= items_ || claimed_ < taken_ + slots_.size(); });
    return claimed_ < items_ ? std::optional(claimed_++) : std::nullopt;
  }

  void mark_prepared(Index item, std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    slots_[item % slots_.size()] = {true, std::move(failure)};
    if (item == taken_) prepared_.notify_one();
  }

  void await_next() {
    std::unique_lock lock(mutex_);
    Slot& slot = slots_[taken_ % slots_.size()];
    prepared_.wait(lock, [&] { return std::exchange(slot.is_prepared, false); });
    if (slot.failure) std::rethrow_exception(slot.failure);
  }

  void mark_taken() {
    const std::scoped_lock lock(mutex_);
    ++taken_;
    freed_.notify_one();
  }

  void end() {
    const std::scoped_lock lock(mutex_);
    items_ = 0;
    freed_.notify_all();
  }

 private:
  struct Slot {
    bool is_prepared = false;
    std::exception_ptr failure{};
  };

  std::mutex mutex_;
  std::condition_variable freed_, prepared_;
  Index items_;
  Index claimed_ = 0, taken_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace

void OrderedPool::run(Index items, const std::function<void(std::size_t, Index)>& prepare,
                      const std::function<void(Index)>& take) const {
  if (threads == 1) {
    for (Index item = 0; item < items; ++item) {
      prepare(0, item);
      take(item);
    }
    return;
  }
  Turns turns(items, slots());
  const auto work = [&](std::size_t thread) {
    while (const std::optional<Index> item = turns.claim()) {
      std::exception_ptr failure;
      try {
        prepare(thread, *item);
      } catch (...) {
        failure = std::current_exception();
      }
      turns.mark_prepared(*item, std::move(failure));
    }
  };
  std::vector<std::jthread> workers;
  try {
    for (std::size_t thread = 0; thread < threads; ++thread) workers.emplace_back(work, thread);
    for (Index item = 0; item < items; ++item) {
      turns.await_next();
      take(item);
      turns.mark_taken();
    }
  } catch (...) {
    turns.end();
    throw;
  }
  turns.end();
}

}  // namespace isopleth
