#include "models/training/deploy/launcher.hpp"

#include <cmath>

#include "models/core/launcher.hpp"
#include "models/training/deploy/carried_values.hpp"
#include "models/training/deploy/megatron_command.hpp"
#include "models/training/deploy/megatron_script.hpp"
#include "models/training/deploy/torchtitan_config.hpp"
#include "models/training/deploy/torchtitan_script.hpp"

namespace isopleth::training {
namespace {

LaunchScript write_training_script(PointRequest& request, const std::string& checkpoint) {
  const Key<Framework> key = declarations().in.hardware.framework;
  const Framework framework = request.point.point().value_or(key, Framework::megatron);
  request.point.give(key.index, static_cast<double>(framework));
  const PlannedJob job(request);
  LaunchScript script{.software = std::string(framework_names.of(framework)),
                      .version = std::string(framework_releases.of(framework))};
  script.text = job.text(framework == Framework::megatron ? megatron_script(job, checkpoint)
                                                          : torchtitan_script(job, checkpoint),
                         script.notices);
  return script;
}

void read_servers(const JobCommand& command, const JobReading& reading, FrameworkPlan& plan) {
  const ModelSpec& spec = reading.request.spec();
  std::string name = reading.given("gpu");
  if (name.empty()) name = plan.values["gpu"];
  if (name.empty()) {
    name = spec.parameters[spec.parameter_index("gpu")].fallback;
    reading.warn_if(true,
                    fmt::format("does not name its GPU; unless it is {}, give gpu=...", name));
  }
  InputFiles files = reading.request.settings.files();
  const Machine usual = load_gpu(name, {}, files).machine;
  if (command.servers > 1 && command.gpus_each >= 1 && !usual.is_rack() &&
      command.gpus_each != real(usual.gpus_per_node))
    plan.values.try_emplace("gpus_per_node", exact_number(command.gpus_each));
}

/// Those that would only be called moot, or that the user's own layout outdates.
void drop_idle_values(const JobReading& reading, FrameworkPlan& plan) {
  const auto is_changed = [&](const char* name) {
    return reading.request.gives(name) && reading.given(name) != plan.values[name];
  };
  const auto is_one = [&](const char* name) {
    return !is_changed(name) && plan.values[name] == "1";
  };
  if (is_one("tp")) plan.values.erase("sequence_parallel");
  if (is_one("pp") || plan.values["vpp"] == "1") plan.values.erase("vpp");
  if (is_one("pp") || is_changed("pp") ||
      (is_changed("vpp") && reading.given("vpp") + plan.values["vpp"] != "1") ||
      (is_changed("layers") && reading.carried.empty()))
    plan.values.erase("stage_split");
  if (is_changed("vpp")) plan.values.erase("schedule");
  if (is_one("ep")) {
    for (const char* name : {"overlap_dispatch", "dispatcher", "routing_skew"})
      plan.values.erase(name);
  }
}

std::vector<Assignment> checked_assignments(const FrameworkPlan& plan, PointRequest& request) {
  std::vector<std::string> faults;
  for (const auto& [name, why] : plan.open) {
    if (!request.gives(name)) faults.push_back(fmt::format("{}, so give {}=...", why, name));
  }
  if (!faults.empty()) throw InputError("{}", join(faults, "; and "));
  std::vector<Assignment> assignments;
  for (const Parameter& parameter : request.spec().parameters) {
    const auto found = plan.values.find(parameter.name);
    if (found == plan.values.end() || found->second.empty()) continue;
    if (!request.gives(parameter.name))
      request.settings.parse(request.spec().parameter_index(parameter.name), found->second);
    assignments.push_back({parameter.name, found->second});
  }
  return assignments;
}

std::vector<Assignment> read_training_job(const InputFile& file, PointRequest& request,
                                          std::vector<std::string>& notices) {
  JobReading reading{file, request, notices};
  const bool is_config = is_torchtitan_config(file);
  JobCommand command = is_config ? JobCommand{Framework::torchtitan} : find_job_command(reading);
  if (is_config) add_torchtitan_config(file, command);
  return at(file.origin, [&] {
    reading.carried = read_carried(file);
    FrameworkPlan plan = command.framework == Framework::megatron
                             ? read_megatron_command(command, reading)
                             : read_torchtitan_command(command, reading);
    plan.values["framework"] = framework_names.of(command.framework);
    if (plan.values["gpus_per_island"].empty())
      plan.open["gpus_per_island"] = "it does not show how many GPUs it runs on";
    add_carried(reading.carried, plan);
    read_servers(command, reading, plan);
    drop_idle_values(reading, plan);
    return checked_assignments(plan, request);
  });
}

}  // namespace

const Launcher& training_launcher() {
  static constexpr Launcher launcher{write_training_script, read_training_job};
  return launcher;
}

}  // namespace isopleth::training
