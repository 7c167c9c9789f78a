#include "models/training/deploy/log_readers.hpp"

#include "models/core/median.hpp"
#include "models/core/text.hpp"
#include "models/machine/logged_gpu.hpp"
#include "models/readers/logged_runs.hpp"
#include "models/training/deploy/megatron_arguments.hpp"
#include "models/training/deploy/megatron_log.hpp"
#include "models/training/deploy/torchtitan_arguments.hpp"
#include "models/training/deploy/torchtitan_log.hpp"

namespace isopleth::training {
namespace {

using PlanOf = FrameworkPlan (*)(const NamedArguments&);

/// All the starts of one plan.
struct LoggedRun {
  FrameworkPlan plan;
  const LoggedJob* job;
  SteadyReports steady;
  std::size_t reports = 0;
  Bytes peak_memory = 0;
};

std::vector<LoggedRun> runs_of(const std::vector<LoggedJob>& jobs, PlanOf plan_of) {
  std::vector<LoggedRun> runs;
  for (const LoggedJob& job : jobs) {
    const SteadyReports steady = steady_reports(job);
    if (steady.times.empty()) continue;
    FrameworkPlan plan = plan_of(job.arguments);
    if (steady.global_batch > 0) plan.set_number("global_batch", steady.global_batch);
    auto run = std::ranges::find(runs, plan, &LoggedRun::plan);
    if (run == runs.end()) {
      run = runs.insert(run, {.plan = std::move(plan), .job = &job, .steady = steady});
    } else {
      std::ranges::copy(steady.times, std::back_inserter(run->steady.times));
    }
    run->reports += job.reports.size();
    run->peak_memory = std::max(run->peak_memory, job.peak_memory);
  }
  return runs;
}

/// Refuses a run whose size is not known, and warns of the defaults that stand in for its layout.
void check_is_determined(const LoggedRun& run, const LogCall& call) {
  const FrameworkPlan& plan = run.plan;
  const auto unknown = [&](std::string_view parameters) {
    std::vector<std::string> names = split(parameters);
    std::erase_if(names, [&](const std::string& name) {
      return call.request.gives(name) || plan.open.contains(name) ||
             (plan.values.contains(name) && !plan.values.at(name).empty());
    });
    return names;
  };
  std::vector<std::string> needed = unknown("gpus_per_island seq_len global_batch");
  if (run.job->device.empty() && !call.request.gives("gpu")) needed.insert(needed.begin(), "gpu");
  if (!unknown("llm").empty()) {
    const std::vector<std::string> sizes = unknown("layers hidden heads vocab");
    if (!sizes.empty()) needed.push_back(sizes.size() == 1 ? sizes.front() : "llm");
  }
  const std::vector<std::string> assumed =
      unknown("tp pp micro_batch recompute precision sharding");

  std::vector<std::string> faults;
  if (!needed.empty()) {
    faults.push_back(
        fmt::format("it does not show {}; give {}=...", join(needed, ", "), join(needed, "=... ")));
    if (!assumed.empty())
      faults.back() +=
          fmt::format(", and those of {} that are not at their defaults", join(assumed, ", "));
  }
  for (const auto& [name, why] : plan.open) {
    if (!call.request.gives(name))
      faults.push_back(fmt::format("{}, so give the nearest {}=...", why, name));
  }
  if (!faults.empty()) throw InputError("{}: {}", call.file.origin, join(faults, "; and "));
  if (assumed.empty()) return;
  notify_once(
      call, fmt::format("warning: {} does not show {}; give those that were not at their defaults",
                        call.file.origin, join(assumed, ", ")));
}

void describe_steps(const LoggedRun& run, Seconds step, const LogCall& call) {
  constexpr std::size_t enough_reports = 3;
  const std::string& origin = call.file.origin;
  const std::size_t kept = run.steady.times.size();
  call.notices.push_back(fmt::format(
      "{}: a step took {} s, the median of {} of its {}{}", origin, readable_number(step), kept,
      counted(run.reports, "report"),
      run.peak_memory > 0 ? fmt::format(", and {} GB", readable_number(run.peak_memory / gigabyte))
                          : ""));
  if (run.steady.are_disturbed) {
    call.notices.push_back(
        fmt::format("warning: each report of {} follows a start, a checkpoint, an evaluation or a "
                    "profiler, and may be slow",
                    origin));
  } else if (kept < enough_reports) {
    call.notices.push_back(
        fmt::format("warning: {} is so short that it may still be warming up", origin));
  }
}

NamedValues cells_of(const LoggedRun& run, const LogCall& call) {
  PointRequest& request = call.request;
  check_is_determined(run, call);
  NamedValues shown = run.plan.values;
  if (request.gives("llm")) shown.erase("llm");
  NamedValues cells = at(call.file.origin, [&] { return take_parameters(shown, call); });
  cells["gpu"] = gpu_to_take(run.job->device, call);

  const auto value_of = [&](const char* name) {
    const std::size_t parameter = request.spec().parameter_index(name);
    if (request.gives(name)) return request.point.values[parameter];
    return at(call.file.origin, [&] { return request.settings.parse(parameter, cells[name]); });
  };
  Seconds step = median_of(run.steady.times);
  if (run.job->times_are_per_token)
    step *= value_of("global_batch") * value_of("seq_len") / value_of("gpus_per_island");
  describe_steps(run, step, call);
  cells["measured_step_time_s"] = exact_number(step);
  if (run.peak_memory > 0) cells["measured_memory_gb"] = exact_number(run.peak_memory / gigabyte);
  return cells;
}

void read_training_log(const LogCall& call, std::vector<LoggedJob> (*parse)(const InputFile&),
                       PlanOf plan_of) {
  const std::string& origin = call.file.origin;
  const std::vector<LoggedJob> jobs = at(origin, [&] { return parse(call.file); });
  const std::vector<LoggedRun> runs = at(origin, [&] { return runs_of(jobs, plan_of); });
  if (runs.empty()) {
    throw InputError(
        "{} reports no step after its first; run the job for longer, and keep the output of all "
        "its ranks",
        origin);
  }
  for (const LoggedRun& run : runs) add_run(call.runs, run.steady.line, cells_of(run, call));
}

}  // namespace

const LogReader& megatron_reader() {
  static const LogReader reader{"Megatron-LM", is_megatron_log, [](const LogCall& call) {
                                  read_training_log(call, parse_megatron_log, plan_of_megatron);
                                }};
  return reader;
}

const LogReader& torchtitan_reader() {
  static const LogReader reader{"torchtitan", is_torchtitan_log, [](const LogCall& call) {
                                  read_training_log(call, parse_torchtitan_log, plan_of_torchtitan);
                                }};
  return reader;
}

}  // namespace isopleth::training
