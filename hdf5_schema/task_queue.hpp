// Reading ahead and writing behind: a few tasks run at once, and end in the order of their start.
#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

namespace isopleth {

/// About as much as one task should read or write.
inline constexpr std::uint64_t bytes_per_task = 2 << 20;

template <class Result>
class TaskQueue {
 public:
  [[nodiscard]] bool is_empty() const { return running_.empty(); }
  [[nodiscard]] bool is_full() const { return running_.size() >= width_; }

  template <class Task>
  void start(Task task) {
    running_.push_back(std::async(std::launch::async, std::move(task)));
  }

  /// Throws whatever that task threw.
  Result await_oldest() {
    std::future<Result> oldest = std::move(running_.front());
    running_.pop_front();
    return oldest.get();
  }

 private:
  /// They mostly wait for the disk, so there are several even on one core.
  std::size_t width_ = std::clamp(std::thread::hardware_concurrency(), 3U, 16U);
  std::deque<std::future<Result>> running_;
};

}  // namespace isopleth
