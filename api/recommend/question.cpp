#include "api/recommend/question.hpp"

#include <cmath>

#include "api/launch.hpp"
#include "models/core/option_values.hpp"
#include "models/core/units.hpp"

namespace isopleth::api {
namespace {

std::string with_whole_path(PointRequest& request, const std::string& name,
                            const std::string& value) {
  const std::size_t parameter = request.spec().parameter_index(name);
  const double parsed = request.settings.parse(parameter, value);
  if (request.spec().parameters[parameter].kind != Kind::source) return value;
  const bool is_file =
      std::ranges::any_of(request.settings.files_behind(parameter, parsed),
                          [](const InputFile& file) { return !file.is_builtin(); });
  return is_file ? std::filesystem::absolute(value).lexically_normal().string() : value;
}

/// The job keeps all that `recommend` does not choose, and its number of GPUs.
void add_present_job(const Context& context, const RecommendQuery& query, PointRequest& request,
                     AskedQuestion& asked) {
  Assignments given = asked.fixed;
  if (asked.gpu_kinds.size() == 1) given.push_back({"gpu", asked.gpu_kinds.front()});
  Assignments& present = asked.present.emplace();
  for (const std::string& word : plan_in(context, *query.from, {query.model, words_of(given)})) {
    const auto [name, value] = parse_assignment(word);
    const bool is_chosen = name == "gpu" || index_of(request.spec().planner->chooses, name);
    (is_chosen ? present : asked.fixed).push_back({name, with_whole_path(request, name, value)});
  }
  if (const auto gpu = index_named(present, "gpu"); gpu && asked.gpu_kinds.empty())
    asked.gpu_kinds = {present[*gpu].value};
  if (!asked.gpu_kinds.empty()) present = Assignments{{"gpu", asked.gpu_kinds.front()}} + present;
  const Candidate job =
      PlanProbe(context.catalog.find(query.model), words_of(asked.fixed)).screen(present);
  if (job.metrics.empty())
    throw InputError("the job in {} is {}; correct its description", *query.from, job.verdict);
  if (!asked.gpus && !asked.deadline) asked.gpus = std::llround(job["gpus"]);
}

/// Empty if it can launch the plan on one of the GPUs.
std::string why_it_cannot_launch(const Context& context, const RecommendQuery& query,
                                 const Assignments& plan,
                                 const std::vector<std::string>& gpu_kinds) {
  std::string refusal;
  for (const std::string& gpu : gpu_kinds) {
    try {
      std::ignore = launch_script(
          context, {query.model, words_of(plan + Assignments{{"gpu", gpu}}), "analytic"},
          query.checkpoint);
      return "";
    } catch (const InputError& error) {
      refusal = error.what();
    }
  }
  return refusal;
}

void choose_software(const Context& context, const RecommendQuery& query, const Planner& planner,
                     AskedQuestion& asked) {
  if (index_named(asked.fixed, planner.software)) return;
  PlanProbe probe(context.catalog.find(query.model), words_of(asked.fixed));
  const Assignments plain = asked.fixed + planner.plain_plan(probe);
  std::vector<std::string> refusals;
  for (const std::string& name : planner.usual_software) {
    const Assignment software{planner.software, name};
    const std::string refusal =
        why_it_cannot_launch(context, query, plain + Assignments{software}, asked.gpu_kinds);
    if (refusal.empty()) return asked.fixed.push_back(software);
    refusals.push_back(fmt::format("for {}, {}", name, refusal));
  }
  asked.why_no_launch = join(refusals, "\n  ");
}

}  // namespace

AskedQuestion read_question(const Context& context, const RecommendQuery& query) {
  constexpr double most_gpus = 1 << 20;
  PointRequest request = request_for(context, {query.model});
  const ModelSpec& spec = request.spec();
  if (spec.planner == nullptr)
    throw InputError("recommend takes training or serving; for {}, write a sweep and use run",
                     spec.name);
  std::vector<std::string> names = names_of(spec.parameters);
  names.insert(names.end(), {"gpus", "deadline"});
  AskedQuestion asked;
  for (const std::string& word : query.assignments) {
    const auto [name, value] = parse_assignment(word);
    if (!index_of(names, name))
      throw InputError("{} is not a parameter of {} or of recommend; {}", name, spec.name,
                       suggestion(name, names));
    if (name == "gpus") {
      asked.gpus = static_cast<Count>(whole_number("gpus", value, 1, most_gpus));
    } else if (name == "deadline") {
      asked.deadline = parse_value({.name = "deadline", .unit = "s", .minimum = 1}, value);
    } else if (name == "gpu") {
      asked.gpu_kinds.clear();
      for (const std::string& kind : split(value, ",")) {
        const std::string gpu = with_whole_path(request, name, kind);
        if (!index_of(asked.gpu_kinds, gpu)) asked.gpu_kinds.push_back(gpu);
      }
    } else {
      asked.fixed = asked.fixed + Assignments{{name, with_whole_path(request, name, value)}};
    }
  }
  if (query.from) add_present_job(context, query, request, asked);
  if (asked.gpu_kinds.empty())
    asked.gpu_kinds = {spec.parameters[spec.parameter_index("gpu")].fallback};
  for (const char* own : {"gpu_price", "gpu_memory"}) {
    if (asked.gpu_kinds.size() > 1 && index_named(asked.fixed, own))
      throw InputError(
          "one {} cannot hold for several kinds of GPU; give each its own in a GPU file", own);
  }
  choose_software(context, query, *spec.planner, asked);
  return asked;
}

std::vector<std::string> words_of(const Assignments& assignments) {
  std::vector<std::string> words;
  for (const auto& [name, value] : assignments) words.push_back(fmt::format("{}={}", name, value));
  return words;
}

}  // namespace isopleth::api
