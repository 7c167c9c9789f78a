// Any number of workers in simulated time, for the real master to keep busy.
#pragma once

#include <filesystem>
#include <map>

#include "hdf5_schema/journal.hpp"
#include "models/core/units.hpp"
#include "worker/transport.hpp"

namespace isopleth::testing {

class SimulatedCluster final : public Transport {
 public:
  struct Design {
    int workers = 1;
    /// How long a worker takes over an item; `unbounded` if it never answers.
    std::function<Seconds(int worker, Index item)> cost;
    /// Each way.
    Seconds latency = 1e-3;
    /// What the master spends on an answer.
    Seconds handling = 50e-6;
    /// Whether a worker's thread runs at all, and so can answer a roll call.
    std::function<bool(int worker)> is_awake = [](int) { return true; };
  };

  explicit SimulatedCluster(Design design);

  [[nodiscard]] int workers() const override { return design_.workers; }
  [[nodiscard]] double now() const override { return clock_; }
  void send(Message message) override;
  std::optional<Message> receive(std::chrono::microseconds patience) override;

  /// Of all workers' time so far, the share spent on each item's first answer.
  [[nodiscard]] double busy_share() const;
  [[nodiscard]] Index tasks_sent() const { return tasks_sent_; }
  /// Of the tasks that asked for a child process.
  [[nodiscard]] const std::set<Index>& isolated_items() const { return isolated_items_; }

 private:
  struct Answer {
    int worker;
    /// Nothing for a roll call.
    std::optional<Index> item;
    Seconds cost;
  };

  Design design_;
  Seconds clock_ = 0;
  std::vector<Seconds> free_at_;
  std::multimap<Seconds, Answer> arrivals_;
  std::map<Index, Seconds> first_costs_;
  Index tasks_sent_ = 0;
  std::set<Index> isolated_items_;
};

/// Started, and with one cell for each item.
Journal journal_of(Index items, const std::filesystem::path& path);

/// From 0.1 s to 10 s, evenly spread in the logarithm and in no order.
Seconds hundredfold_cost(int worker, Index item);

}  // namespace isopleth::testing
