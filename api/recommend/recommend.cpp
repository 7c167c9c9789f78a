#include "api/recommend.hpp"

#include <cmath>

#include "analysis/plan_points.hpp"
#include "analysis/rows.hpp"
#include "analysis/staleness.hpp"
#include "api/cube_text.hpp"
#include "api/launch.hpp"
#include "api/questions.hpp"
#include "api/recommend/page.hpp"
#include "api/recommend/question.hpp"
#include "api/recommend/study_folder.hpp"
#include "api/runs.hpp"

namespace isopleth::api {
namespace {

/// The feasible cells, each with the values that its axes and its search gave it.
std::vector<Candidate> candidates_in(const Cube& cube, const Catalog& catalog,
                                     std::vector<std::string> where = {}) {
  const Sweep sweep = unchanged_sweep(cube.layout().provenance, catalog);
  Frame frame(sweep);
  Scan scan(cube, {});
  std::vector<Candidate> found;
  where.emplace_back(R"(status == "ok")");
  for_each_row(scan, where, [&](const Row& row, Index /*cell*/) {
    const PointValues& point = point_of(sweep, cube.layout(), row, frame);
    Candidate& plan = found.emplace_back();
    for (const Axis& axis : sweep.dimensions) {
      for (const std::size_t i : axis.variables) {
        if (sweep.is_parameter(i) && point.given[i] != 0)
          plan.choices.push_back(
              {sweep.variables[i].name, format_value(sweep.variables[i], point.values[i])});
      }
    }
    for (std::size_t i = 0; i < scan.variables().size(); ++i) {
      if (scan.variables()[i].is_float32) plan.metrics[scan.variables()[i].name] = row[i];
    }
  });
  return found;
}

[[noreturn]] void refuse_for_want_of_plans(const Tally& tally) {
  if (count_of(tally.counts, Status::ok) > 0)
    throw InputError("the layout and the replicas that you fixed need more GPUs than you gave");
  // A later reason is a nearer miss.
  const auto nearest = std::find_if(tally.limits.rbegin(), tally.limits.rend(),
                                    [](const Limit& limit) { return limit.cells > 0; });
  if (nearest == tally.limits.rend())
    throw InputError("the model failed on every plan; isopleth eval on one says why");
  const std::string shortfall = describe_shortfall(nearest->nearest, nearest->unit);
  throw InputError(
      "no plan can run on these GPUs. In the nearest, {}{}; give other GPUs, or fix less of the "
      "plan",
      nearest->meaning, shortfall.empty() ? "" : ", with " + shortfall);
}

/// The master's side of one question.
class Study {
 public:
  Study(const Context& context, const RecommendQuery& query)
      : context_(context),
        query_(query),
        asked_(read_question(context, query)),
        folder_(query.folder, query.force),
        probe_(context.catalog.find(query.model), words_of(asked_.fixed)),
        search_(planner().search({probe_, asked_.gpu_kinds, asked_.gpus, asked_.deadline})) {}

  RunRequest screening() {
    space_ = search_->space();
    return request_for(StudyFolder::sweep, StudyFolder::cube, Fidelity::analytic, space_);
  }

  RunRequest confirmation() {
    const Cube cube(folder_.file(StudyFolder::cube));
    evaluations_ = unchanged_sweep(cube.layout().provenance, context_.catalog).evaluations();
    std::vector<Candidate> screened = search_->shortlist(candidates_in(cube, context_.catalog));
    if (screened.empty()) refuse_for_want_of_plans(tally_cells(cube));
    PlanSpace::Dimension finalists{.name = "finalist"};
    for (const Assignments& choices : launchable(screened))
      finalists.cases.push_back({std::to_string(finalists.cases.size() + 1), choices});
    finalists_ = finalists.cases.size();
    if (asked_.present) finalists.cases.push_back({"present", *asked_.present});
    return request_for(StudyFolder::finalists_sweep, StudyFolder::finalists_cube, Fidelity::event,
                       {.store = search_->confirmed_metrics(), .axes = {finalists}});
  }

  Answer answer(RowSink& rows) {
    const Cube cube(folder_.file(StudyFolder::finalists_cube));
    Answer answer;
    note_failures(answer, cube);
    std::vector<Candidate> confirmed = candidates_in(cube, context_.catalog);
    std::optional<Candidate> present;
    if (asked_.present) {
      if (candidates_in(cube, context_.catalog, {R"(finalist == "present")"}).empty()) {
        answer.notices.emplace_back(
            "warning: events cannot run your present job, so it is left out");
      } else {
        present = std::move(confirmed.back());
        confirmed.pop_back();
      }
    }
    if (confirmed.empty())
      throw InputError("events can run none of the finalists: {}", join(answer.notices, "; "));
    std::vector<ShownPlan> plans = choose_plans(*search_, std::move(confirmed));
    if (present)
      plans.push_back(
          {"present", search_->settle(*present), search_->order(*present).front() == 0});
    for (ShownPlan& shown : plans) add_commands(shown);
    add_page(answer, rows, probe_.spec(), *search_, plans);
    add_files(answer, plans.front().plan);
    folder_.keep();
    return answer;
  }

 private:
  [[nodiscard]] const Planner& planner() const { return *probe_.spec().planner; }

  RunRequest request_for(const char* sweep, const char* cube, std::size_t fidelity,
                         const PlanSpace& space) const {
    const std::string text =
        sweep_text(query_.model, probe_.spec().fidelities[fidelity].name, asked_.fixed, space);
    RunRequest request{
        .source = {.path = folder_.write(sweep, text)}, .cube = folder_.file(cube), .force = true};
    set_limits(request, query_.threads, {}, {});
    return request;
  }

  [[nodiscard]] LaunchScript script_for(const Assignments& choices) const {
    return launch_script(context_, {query_.model, words_of(asked_.fixed + choices), "analytic"},
                         query_.checkpoint);
  }

  [[nodiscard]] bool can_launch() const { return asked_.why_no_launch.empty(); }

  /// The first few that the software can express.
  std::vector<Assignments> launchable(const std::vector<Candidate>& plans) {
    constexpr std::size_t most_tried = 300;
    std::vector<Assignments> found;
    std::string refusal;
    for (const Candidate& plan : std::span(plans).first(std::min(plans.size(), most_tried))) {
      try {
        if (can_launch()) std::ignore = script_for(plan.choices);
        found.push_back(plan.choices);
      } catch (const InputError& error) {
        if (refusal.empty()) refusal = error.what();
      }
      if (found.size() == search_->most_finalists()) break;
    }
    if (found.empty()) throw InputError("no plan can be launched: {}", refusal);
    return found;
  }

  void add_commands(ShownPlan& shown) {
    shown.plan.choices = probe_.without_moot(shown.plan.choices);
    std::string words;
    for (const auto& [name, value] : asked_.fixed + shown.plan.choices)
      words += " " + as_argument(name, value);
    shown.eval_command = fmt::format("isopleth eval {} --fidelity event{}", query_.model, words);
    if (can_launch() && shown.role != "present")
      shown.launch_command = "isopleth launch " + query_.model + words;
  }

  void add_files(Answer& answer, const Candidate& pick) const {
    const auto path = [&](const char* name) { return folder_.file(name).string(); };
    write_atlas(context_, path(StudyFolder::cube),
                {.best = {.goal = {space_.goal, space_.maximizes}, .where = space_.where}},
                path(StudyFolder::atlas));
    Lines files;
    if (can_launch()) {
      const LaunchScript script = script_for(pick.choices);
      files.push_back({folder_.write(StudyFolder::launch, script.text).string(),
                       fmt::format("Starts it in {} {}", script.software, script.version)});
    } else {
      answer.notices.push_back("warning: there is no launch command:\n  " + asked_.why_no_launch);
    }
    files.push_back({path(StudyFolder::atlas), fmt::format("Shows the {} of the closed form",
                                                           counted(evaluations_, "plan"))});
    files.push_back({path(StudyFolder::sweep), "Their sweep, to edit and give to isopleth run"});
    files.push_back({path(StudyFolder::finalists_cube),
                     fmt::format("The {} that events confirmed", counted(finalists_, "finalist"))});
    answer.add_section("Files", files);
  }

  const Context& context_;
  const RecommendQuery& query_;
  AskedQuestion asked_;
  StudyFolder folder_;
  PlanProbe probe_;
  std::unique_ptr<PlanSearch> search_;
  PlanSpace space_;
  Index evaluations_ = 0, finalists_ = 0;
};

}  // namespace

Answer recommend(const Context& context, const RecommendQuery& query, RowSink& rows) {
  std::optional<Study> study;
  RunResult run = run_sweep(context, [&] { return study.emplace(context, query).screening(); });
  if (run.is_finished) run = run_sweep(context, [&] { return study->confirmation(); });
  if (!run.is_finished)
    return {.ending = Answer::Ending::resumable,
            .why = "stopped early, and the folder is as it was"};
  return run.is_master ? study->answer(rows) : Answer{};
}

}  // namespace isopleth::api
