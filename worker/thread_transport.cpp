#include "worker/thread_transport.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

namespace isopleth {
namespace {

class MessageQueue {
 public:
  void post(Message message) {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
    arrival_.notify_one();
  }

  std::optional<Message> take(std::chrono::microseconds patience,
                              const std::stop_token& stop = {}) {
    std::unique_lock lock(mutex_);
    if (!arrival_.wait_for(lock, stop, patience, [&] { return !messages_.empty(); }))
      return std::nullopt;
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrival_;
  std::deque<Message> messages_;
};

/// They live for as long as any thread does.
struct Queues {
  explicit Queues(std::size_t workers) : tasks(workers) {}

  std::vector<MessageQueue> tasks;
  MessageQueue results;
};

void worker_loop(const std::stop_token& stop, TaskHandler handler,
                 const std::shared_ptr<Queues>& queues, std::size_t worker,
                 std::promise<void> end) {
  while (!stop.stop_requested()) {
    const auto task = queues->tasks[worker].take(std::chrono::hours(1), stop);
    if (task && !stop.stop_requested())
      queues->results.post({.worker = task->worker, .bytes = handler(task->bytes, stop)});
  }
  handler = nullptr;
  end.set_value();
}

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(int count, const TaskHandler& handler, BusyThreads& busy)
      : queues_(std::make_shared<Queues>(static_cast<std::size_t>(count))), busy_(busy) {
    while (threads_.size() < queues_->tasks.size()) {
      std::promise<void> end;
      ends_.push_back(end.get_future());
      threads_.emplace_back(worker_loop, handler, queues_, threads_.size(), std::move(end));
    }
  }

  ~ThreadTransport() override {
    for (std::jthread& thread : threads_) thread.request_stop();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      if (ends_[i].wait_until(deadline) != std::future_status::ready)
        busy_.adopt(std::move(threads_[i]), std::move(ends_[i]));
    }
  }

  [[nodiscard]] int workers() const override { return static_cast<int>(threads_.size()); }

  void send(Message message) override {
    MessageQueue& tasks = queues_->tasks.at(static_cast<std::size_t>(message.worker));
    tasks.post(std::move(message));
  }

  std::optional<Message> receive(std::chrono::microseconds patience) override {
    return queues_->results.take(patience);
  }

 private:
  std::shared_ptr<Queues> queues_;
  BusyThreads& busy_;
  std::vector<std::future<void>> ends_;
  std::vector<std::jthread> threads_;
};

}  // namespace

void BusyThreads::adopt(std::jthread thread, std::future<void> end) {
  threads_.emplace_back(std::move(end), std::move(thread));
}

bool BusyThreads::any() {
  threads_.remove_if([](const auto& thread) {
    return thread.first.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  return !threads_.empty();
}

std::unique_ptr<Transport> start_threads(int count, const TaskHandler& handler, BusyThreads& busy) {
  return std::make_unique<ThreadTransport>(count, handler, busy);
}

}  // namespace isopleth
