#include "api/runs.hpp"

#include <algorithm>

#include "analysis/pareto.hpp"
#include "api/cube_text.hpp"
#include "hdf5_schema/assemble.hpp"
#include "models/core/error.hpp"
#include "models/core/option_values.hpp"
#include "models/core/text.hpp"
#include "orchestrator/estimate.hpp"
#include "sweeps/sweep_file.hpp"
#include "worker/cube_layout.hpp"
#include "worker/thread_transport.hpp"

namespace isopleth::api {
namespace {

void report_front(const Context& context, Answer& answer, const Cube& cube, const RunResult& result,
                  Index budget) {
  Scan scan(cube, {});
  const ParetoAnswer found =
      find_front(scan, {.goals = search_goals(cube.layout()), .distinct = true});
  std::vector<Index> front(found.cells.size());
  std::ranges::transform(found.cells, front.begin(), &FrontCell::cell);
  answer.add(count_fields(cube.summary().counts));
  answer.add({{{"tried"}, result.tried},
              {{"evaluated"}, result.evaluated},
              {{"transferred"}, result.transferred},
              {{"on_front"}, Index{front.size()}},
              {{"seconds"}, result.seconds}});
  Rows rows;
  PlanTrust trust(scan, context.catalog, {});
  add_plans(answer, rows, scan, front, trust);
  answer.add_table("The front of what was tried", rows);
  std::ranges::reverse(answer.sections);
  if (result.tried < budget)
    answer.notices.emplace_back("every feasible configuration has been tried, within the budget");
  const Misses& misses = found.tally.misses;
  if (misses.cells > 0)
    answer.notices.push_back(fmt::format("left out {} without {}",
                                         counted(misses.cells, "feasible plan"), misses.condition));
  if (!misses.nearest.empty()) {
    answer.notices.push_back("the nearest miss is " + misses.nearest);
  } else if (front.empty()) {
    answer.notices.emplace_back("warning: no cell has a number for every goal");
  }
}

}  // namespace

void set_limits(RunRequest& request, const std::optional<std::string>& threads,
                const std::optional<std::string>& time_limit,
                const std::optional<std::string>& cell_time_limit) {
  constexpr double most_threads = 4096;
  if (threads)
    request.threads = *threads == "all"
                          ? usable_cores()
                          : static_cast<int>(whole_number("--threads", *threads, 1, most_threads));
  if (time_limit) request.seconds = at("--time-limit", [&] { return parse_duration(*time_limit); });
  if (cell_time_limit)
    request.cell_seconds =
        at("--cell-time-limit", [&] { return parse_duration(*cell_time_limit); });
}

Answer run_and_report(const Context& context, const std::filesystem::path& cube,
                      const std::function<RunRequest()>& request,
                      const std::function<void(Answer&, const Cube&, const RunResult&)>& report) {
  const RunResult result = run_sweep(context, request);
  Answer answer;
  if (!result.is_finished) {
    answer.ending = Answer::Ending::resumable;
    answer.why = "stopped early, with everything so far in the journal; the same command resumes";
  }
  if (!result.is_master) return answer;
  answer.fields = {{{"cube"}, cube.string()}};
  if (result.is_finished) {
    const Cube finished(cube);
    report(answer, finished, result);
    note_failures(answer, finished);
  } else {
    answer.add(
        {{{"finished"}, false}, {{"evaluated"}, result.evaluated}, {{"seconds"}, result.seconds}});
  }
  return answer;
}

Answer run(const Context& context, const RunRequest& request) {
  return run_and_report(
      context, request.cube, [&] { return request; },
      [](Answer& answer, const Cube& cube, const RunResult& result) {
        answer.add(count_fields(cube.summary().counts));
        answer.add({{{"evaluated"}, result.evaluated}, {{"seconds"}, result.seconds}});
        if (count_of(cube.summary().counts, Status::ok) == 0)
          note_exclusions(answer, tally_cells(cube));
      });
}

Answer search(const Context& context, RunRequest request) {
  if (request.budget > largest_budget)
    throw InputError("--budget must be from 0 to {}", largest_budget);
  request.source.is_search = true;
  return run_and_report(
      context, request.cube, [&] { return request; },
      [&](Answer& answer, const Cube& cube, const RunResult& result) {
        report_front(context, answer, cube, result, request.budget);
      });
}

Answer plan(const Context& context, const SweepSource& source) {
  const Sweep sweep = read_sweep(source, context.catalog);
  const Estimate estimate = estimate_run(sweep);
  const Index workers = std::min(static_cast<Index>(usable_cores()), estimate.work_items);
  const double seconds = estimate.cpu_seconds / static_cast<double>(workers);
  Answer answer;
  answer.add({{{"model"}, sweep.spec().name},
              {{"cells"}, sweep.cells()},
              {{"evaluations"}, sweep.evaluations()},
              {{"work_items"}, estimate.work_items},
              {{"sampled_evaluations"}, estimate.sampled_evaluations},
              {{"estimated_cpu_seconds"}, estimate.cpu_seconds},
              {{"estimated_seconds"}, seconds},
              {{"estimated_time"},
               fmt::format("{} on {}", readable_duration(seconds), counted(workers, "core"))},
              {{"estimated_cube_mb"}, estimate.cube_bytes / 1e6},
              {{"estimated_peak_disk_mb"}, 2 * estimate.cube_bytes / 1e6}});
  const CubeLayout layout = cube_layout(sweep);
  std::vector<CubeAxis> searched;
  for (const Axis& axis : sweep.searched()) searched.push_back(cube_axis(axis, sweep));
  answer.add_section("Axes", axis_lines(layout.axes));
  answer.add_section("Searched in each cell", axis_lines(searched));
  add_setup(answer, layout);

  if (!estimate.failure.empty())
    answer.notices.push_back("warning: the model failed in the sample, first with: " +
                             estimate.failure);
  if (sweep.pays()) {
    answer.notices.emplace_back(
        "the program was not run, so the estimate rests on its typical_time");
  } else if (count_of(estimate.sampled_cells, Status::ok) == 0) {
    answer.notices.emplace_back(
        "warning: nothing in the sample is feasible; `isopleth eval` on one point says why");
  }
  return answer;
}

Answer assemble(const std::string& cube, const std::optional<std::string>& output) {
  const std::string target = output.value_or(cube);
  Answer answer{.fields = {{{"cube"}, target}}};
  if (std::filesystem::exists(journal_path(cube)) || output || !std::filesystem::exists(cube)) {
    answer.notices = assemble_so_far(journal_path(cube), follow_links(target));
  } else {
    answer.notices = {cube + " has no journal, and was left alone"};
  }
  answer.add(count_fields(Cube(target).summary().counts));
  return answer;
}

}  // namespace isopleth::api
