// The sums and the latencies of a run's requests, taken one row after another.
#pragma once

#include <utility>

#include "models/serving/event/latency_sample.hpp"
#include "models/serving/plan/scenario.hpp"
#include "models/serving/results/history.hpp"
#include "models/serving/results/report.hpp"

namespace isopleth::serving {

struct RunLog;

struct Tally {
  Targets targets;

  /// The rows before this are counted.
  std::size_t rows = 0;
  /// Has the counts and the duration of those, and sums in place of its other means.
  Report report{};
  Throughput sums{};
  LatencySample ttfts{}, tpots{}, wholes{}, answers{}, stalls{};

  /// Of the request whose rounds are being measured.
  Seconds first_sent = 0;
  bool meets_targets = true;

  /// Takes the rows before `last` into the counts.
  void count_until(const RunLog& run_log, std::size_t last);
  void measure(const RunLog& run_log, std::size_t first, std::size_t last);
};

/// Gives each period of a history its requests. A later turn of a conversation, which may have been
/// held back, counts with the request before it.
class PeriodTally {
 public:
  PeriodTally(History history, const Targets& targets)
      : history_(std::move(history)), targets_(targets) {}

  void add(const RunLog& run_log, std::size_t id);
  History finish() &&;

 private:
  void end_period();

  History history_;
  Targets targets_;
  std::size_t period_ = 0;
  LatencySample ttfts_, tpots_;
  bool meets_targets_ = true;
};

}  // namespace isopleth::serving
