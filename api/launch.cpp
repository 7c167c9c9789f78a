#include "api/launch.hpp"

namespace isopleth::api {
namespace {

const Launcher& launcher_of(const ModelSpec& spec) {
  if (spec.launcher == nullptr)
    throw InputError("{} has no launch commands; training and serving have", spec.name);
  return *spec.launcher;
}

}  // namespace

LaunchScript launch_script(const Context& context, const PointQuery& plan,
                           const std::string& checkpoint) {
  PointRequest request = request_for(context, plan);
  const ModelSpec& spec = request.spec();
  const Launcher& launcher = launcher_of(spec);
  request.settings.check(request.point);
  PointResult result;
  const auto evaluator = request.settings.model().evaluator(request.options_at(request.point));
  result.compute(*evaluator, spec, request.point.point(), 0);
  if (result.status == Status::failed) throw InputError("{}", result.failure);
  if (result.status == Status::infeasible) {
    std::vector<std::string> why =
        evaluator->findings(request.point.point(), result.outcome).warnings;
    why.insert(why.begin(), fmt::format("this plan cannot be launched, since it is {}.",
                                        describe_outcome(spec, result.outcome)));
    throw InputError("{}", join(why, " "));
  }
  return launcher.write(request, checkpoint);
}

Answer launch(const Context& context, const PointQuery& plan, const std::string& checkpoint) {
  const LaunchScript script = launch_script(context, plan, checkpoint);
  Answer answer{.notices = script.notices};
  answer.add_details(
      {{{"software"}, script.software}, {{"version"}, script.version}, {{"command"}, script.text}});
  answer.add_texts("", {script.text}, Section::Form::verbatim);
  return answer;
}

std::vector<std::string> plan_in(const Context& context, const std::string& path,
                                 const PointQuery& given) {
  PointRequest request = request_for(context, given);
  const Launcher& launcher = launcher_of(request.spec());
  InputFiles files;
  std::vector<std::string> notices;
  std::vector<std::string> found;
  for (const auto& [name, value] : launcher.read(files.read(path), request, notices)) {
    if (!request.gives(name)) found.push_back(fmt::format("{}={}", name, value));
  }
  std::ranges::for_each(notices, context.notify);
  return found;
}

Answer evaluate_from(const Context& context, const std::string& path, PointQuery given,
                     const DetailFiles& files) {
  files.refuse_to_overwrite({path});
  std::vector<std::string> words;
  for (const std::string& assignment : plan_in(context, path, given)) {
    const auto [name, value] = parse_assignment(assignment);
    words.push_back(as_argument(name, value));
    given.assignments.push_back(assignment);
  }
  Answer answer = at(path, [&] { return evaluate(context, given, files); });
  answer.add_details({{{"read"}, join(words, " ")}});
  answer.add_texts("Read from " + path, words, Section::Form::words);
  return answer;
}

}  // namespace isopleth::api
