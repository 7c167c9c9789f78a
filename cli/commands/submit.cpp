#include "api/submit.hpp"

#include <algorithm>

#include "cli/command.hpp"

namespace isopleth::cli {
namespace {

constexpr Count usual_restarts = 5;
/// Slurm looks at its clocks twice a minute, and a drain may take a third of one.
constexpr Seconds shortest_warning = 90;
constexpr Seconds longest_warning = 300;
constexpr double most_count = 1e6;

struct SubmitArguments {
  Arguments& arguments;
  const std::string& nodes = arguments.required("--nodes", "N", "Nodes to ask for");
  const std::string& time =
      arguments.required("--time", "TIME", "The limit of each job, such as 4:00:00 or 4h");
  const Text& tasks = arguments.optional(
      "--ntasks-per-node", "N", "Ranks on each node; without it, one rank with all its cores");
  const Text& cpus =
      arguments.optional("--cpus-per-task", "N", "Cores, and worker threads, for each rank");
  const Text& partition = arguments.optional("--partition", "NAME", "As for sbatch");
  const Text& account = arguments.optional("--account", "NAME", "As for sbatch");
  const Text& qos = arguments.optional("--qos", "NAME", "As for sbatch");
  const Text& memory = arguments.optional("--mem", "SIZE", "As for sbatch");
  const Text& name = arguments.optional("--job-name", "NAME", "As for sbatch");
  const Texts& extra =
      arguments.repeated("--sbatch", "OPTION", "Any other, as in --sbatch=--constraint=zen4");
  const Texts& setup = arguments.repeated(
      "--setup", "LINE", "Shell code to run first, such as \"module load openmpi\"");
  const Texts& then =
      arguments.repeated("--then", "COMMAND", "Shell code to run once the cube is finished");
  const Text& launcher =
      arguments.optional("--launcher", "srun|mpirun", "What starts the ranks (srun)");
  const bool& chain = arguments.flag("--chain", "Keep a successor waiting, and never requeue");
  const Text& restarts =
      arguments.optional("--max-restarts", "N", "After crashes and preemptions (5)");
  const Text& warning =
      arguments.optional("--drain-before", "TIME",
                         "How long before the limit to drain (a tenth of it, from 90 s to 5 min)");
  const bool& dry_run =
      arguments.flag("--dry-run", "Print the script, and neither write nor submit anything");
  const Texts& command = arguments.repeated("COMMAND", "-- run SWEEP -o CUBE ...",
                                            "The run, validate or search to make");

  [[nodiscard]] Texts sbatch_options() const {
    Texts options = {"--job-name=" + name.value_or("isopleth")};
    const auto add_count = [&](const char* option, const Text& text) {
      if (text)
        options.push_back(fmt::format("{}={}", option, whole_number(option, *text, 1, most_count)));
    };
    add_count("--nodes", nodes);
    add_count("--ntasks-per-node", tasks.value_or("1"));
    add_count("--cpus-per-task", cpus);
    if (!tasks && !cpus) options.emplace_back("--exclusive");
    for (const auto& [option, text] : {std::pair{"--partition=", &partition},
                                       {"--account=", &account},
                                       {"--qos=", &qos},
                                       {"--mem=", &memory}}) {
      if (*text) options.push_back(option + **text);
    }
    std::ranges::copy(extra, std::back_inserter(options));
    return options;
  }

  [[nodiscard]] slurm::Job job() const {
    const Seconds limit = at("--time", [&] { return slurm::parse_time(time); });
    const Seconds before =
        warning ? at("--drain-before", [&] { return parse_duration(*warning); })
                : std::min(limit / 2, std::clamp(limit / 10, shortest_warning, longest_warning));
    if (before >= limit) throw InputError("--drain-before must be shorter than --time");
    const Parameter launchers{
        .name = "--launcher", .kind = Kind::choice, .choices = {"srun", "mpirun"}};
    return {
        .options = sbatch_options(),
        .time = limit,
        .warning = before,
        .may_requeue = !chain,
        .max_restarts =
            restarts ? whole_number("--max-restarts", *restarts, 0, most_count) : usual_restarts,
        .setup = setup,
        .on_success = then,
        .launcher = static_cast<slurm::Launcher>(parse_value(launchers, launcher.value_or("srun"))),
        .folder = std::filesystem::current_path(),
        .program = std::filesystem::canonical("/proc/self/exe"),
        .arguments = command};
  }
};

/// Lets the command read its own arguments.
RunRequest request_of(const Texts& command, const Context& context) {
  if (command.empty() || !index_of(std::array{"run", "validate", "search"}, command.front()))
    throw InputError(
        "submit needs a run, a validate or a search after --, such as: -- run sweep.toml -o "
        "cube.h5");
  std::optional<RunRequest> request;
  run_words(command, context, [&](const RunRequest& asked) { request = asked; });
  if (!request) throw InputError("that command runs nothing; leave out --help");
  return *request;
}

}  // namespace

Action submit_command(Arguments& arguments) {
  const SubmitArguments given{arguments};
  return [given](Invocation& call) {
    api::Submission submission{given.job(), request_of(given.command, call.context), given.dry_run};
    slurm::Job& job = submission.job;
    for (const std::string& option : given.extra) {
      if (option.starts_with("--output=")) job.own_log = parse_assignment(option).value;
    }
    if (!submission.request.threads && (given.cpus || !given.tasks))
      job.arguments.insert(job.arguments.end(), {"--threads", given.cpus.value_or("all")});
    return api::submit(call.context, std::move(submission));
  };
}

}  // namespace isopleth::cli
