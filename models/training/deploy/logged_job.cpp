#include "models/training/deploy/logged_job.hpp"

#include <algorithm>

#include "models/core/median.hpp"

namespace isopleth::training {

StepReport& LoggedJob::report(double step, std::size_t line, double time) {
  StepReport& found = reports.try_emplace(step, StepReport{.line = line}).first->second;
  found.times.push_back(time);
  return found;
}

void LoggedJob::disturb(double step) {
  if (const auto next = reports.lower_bound(step); next != reports.end())
    next->second.is_disturbed = true;
}

SteadyReports steady_reports(const LoggedJob& job) {
  // The first report holds the start, and the first at a new batch size holds steps of the old.
  std::vector<const StepReport*> kept;
  const StepReport* previous = nullptr;
  for (const auto& [step, report] : job.reports) {
    if (previous != nullptr && previous->global_batch == report.global_batch)
      kept.push_back(&report);
    previous = &report;
  }
  if (kept.empty()) return {};
  SteadyReports steady{.global_batch = kept.back()->global_batch};
  std::erase_if(kept,
                [&](const StepReport* one) { return one->global_batch != steady.global_batch; });
  steady.are_disturbed = std::ranges::all_of(kept, &StepReport::is_disturbed);
  if (!steady.are_disturbed)
    std::erase_if(kept, [](const StepReport* one) { return one->is_disturbed; });
  for (const StepReport* report : kept) steady.times.push_back(median_of(report->times));

  // Compilers, allocators and routers take their time. The warm-up lasts until the job first comes
  // near the pace of its later half.
  constexpr double near = 1.03;
  std::vector<double>& times = steady.times;
  const double settled = median_of({times.begin() + std::ssize(times) / 2, times.end()});
  const auto first =
      std::ranges::find_if(times, [&](double time) { return time <= near * settled; });
  steady.line = kept[static_cast<std::size_t>(first - times.begin())]->line;
  times.erase(times.begin(), first);
  return steady;
}

}  // namespace isopleth::training
