// What a training framework prints between one start and the next, and its steady pace.
#pragma once

#include <map>
#include <vector>

#include "models/core/units.hpp"
#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// On the steps since the last report.
struct StepReport {
  std::size_t line = 0;
  /// From each rank that printed it: the seconds that a step took, or that a GPU took for a token.
  std::vector<double> times{};
  /// Zero where reports do not show it.
  double global_batch = 0;
  /// By a checkpoint, an evaluation, a profiler or a skipped update.
  bool is_disturbed = false;
};

struct LoggedJob {
  NamedArguments arguments{};
  /// As the driver names it; empty if unknown.
  std::string device{};
  /// By step.
  std::map<double, StepReport> reports{};
  bool times_are_per_token = false;
  /// The peak of the tensors on the fullest GPU; zero if unknown.
  Bytes peak_memory = 0;

  /// Ranks that report one step share a report.
  StepReport& report(double step, std::size_t line, double time);
  /// Marks the report that covers this step, if there is one.
  void disturb(double step);
  [[nodiscard]] double last_step() const { return reports.empty() ? 0 : reports.rbegin()->first; }
};

struct SteadyReports {
  /// Of the first of them.
  std::size_t line = 0;
  double global_batch = 0;
  std::vector<double> times{};
  /// Whether there were no others to take.
  bool are_disturbed = false;
};

/// Those after the warm-up, at the last batch size of a ramp. None if the job was too short.
SteadyReports steady_reports(const LoggedJob& job);

}  // namespace isopleth::training
