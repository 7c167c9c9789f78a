#include "slurm/script.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "models/core/error.hpp"
#include "models/core/input_files.hpp"
#include "models/core/text.hpp"

namespace isopleth {

/// restart_loop.sh, which is the same for every job.
Shelf script_parts();

namespace slurm {
namespace {

std::string directive(const std::string& option) {
  if (!option.starts_with('-') || option.find_first_of("\n\r\"\\") != std::string::npos)
    throw InputError(
        R"({} cannot be an option of sbatch; write it as --name=value, on one line and without " or \)",
        option);
  const std::size_t value = option.find('=');
  const bool needs_quotes =
      value != std::string::npos && option.find_first_of(" \t#'", value) != std::string::npos;
  return "#SBATCH " +
         (needs_quotes
              ? fmt::format("{}\"{}\"", option.substr(0, value + 1), option.substr(value + 1))
              : option) +
         "\n";
}

std::string slurm_time(Seconds time) {
  const auto minutes = static_cast<Count>(std::ceil(time / 60));
  return fmt::format("{:02}:{:02}:00", minutes / 60, minutes % 60);
}

std::string lines_of(const std::vector<std::string>& lines, const char* indent) {
  std::string text;
  for (const std::string& line : lines) text += indent + line + "\n";
  return text;
}

}  // namespace

std::string Job::log_pattern() const {
  if (!own_log.empty()) return own_log;
  // A backslash turns all patterns off, and is itself dropped unless doubled.
  const std::string path = log_path();
  const char special = path.find('\\') == std::string::npos ? '%' : '\\';
  std::string pattern;
  for (const char letter : path) pattern.append(letter == special ? 2 : 1, letter);
  return pattern;
}

Seconds parse_time(std::string_view text) {
  constexpr Seconds longest = 3650 * day;
  Seconds time = 0;
  if (text.find_first_not_of("0123456789:-") != std::string_view::npos) {
    time = parse_duration(text);
  } else if (std::regex_match(text.begin(), text.end(),
                              std::regex(R"((\d{1,9}-)?\d{1,9}(:\d{1,9}){0,2})"))) {
    const std::vector<std::string> parts = split(text, ":-");
    std::vector<Seconds> units = {day, hour, 60, 1};
    if (text.find('-') == std::string_view::npos)
      units.erase(units.begin(), units.begin() + (parts.size() == 3 ? 1 : 2));
    for (std::size_t i = 0; i < parts.size(); ++i)
      time += parse_number(parts[i]).value_or(0) * units[i];
  }
  if (time <= 0 || time > longest)
    throw InputError(R"("{}" is not a time limit; write it as 4:00:00 or 3h50m)", text);
  return time;
}

std::vector<std::string> Job::sbatch_options() const {
  std::vector<std::string> all = {"--time=" + slurm_time(time),
                                  fmt::format("--signal=B:USR1@{}", std::llround(warning)),
                                  may_requeue ? "--requeue" : "--no-requeue", "--open-mode=append"};
  std::ranges::copy(options, std::back_inserter(all));
  return all;
}

std::string Job::sbatch_words() const {
  std::vector<std::string> words;
  for (const std::string& option : sbatch_options()) {
    const bool is_one_word = option.find('=') < option.find(' ');
    for (const std::string& word : is_one_word ? std::vector{option} : split(option))
      words.push_back(shell_word(word));
  }
  return join(words, " ");
}

std::string batch_script(const Job& job) {
  std::string script = "#!/bin/bash\n";
  for (const std::string& option : job.sbatch_options()) script += directive(option);

  std::vector<std::string> words(job.arguments.size());
  std::ranges::transform(job.arguments, words.begin(), shell_word);
  script += fmt::format(
      R"(
# Shortly before the time limit, Slurm sends USR1. The run drains into its journal, and the job comes
# back to go on from there. After a crash it starts again at once.

earlier_jobs=("$@")
set --
cd -- {folder} || exit 1
{setup}
isopleth={program}
arguments=({arguments})
launch=({launch})
options=({options})
cube={cube}
journal={journal}
script={script}
state={state}
log={log}
max_restarts={restarts}
may_requeue={may_requeue}

on_success() {{
  set -e
  PATH=$(dirname -- "$isopleth"):$PATH
{on_success}}}

)",
      fmt::arg("folder", shell_word(job.folder.string())),
      fmt::arg("setup",
               job.setup.empty()
                   ? ""
                   : fmt::format("{}set +eu; cd -- {} || exit 1 # Whatever the set-up did.\n",
                                 lines_of(job.setup, ""), shell_word(job.folder.string()))),
      fmt::arg("program", shell_word(job.program.string())),
      fmt::arg("arguments", join(words, " ")),
      fmt::arg(
          "launch",
          job.launcher == Launcher::srun
              ? R"(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"})"
              : "mpirun --bind-to none"),
      fmt::arg("options", job.sbatch_words()), fmt::arg("cube", shell_word(job.cube.string())),
      fmt::arg("journal", shell_word(job.journal.string())),
      fmt::arg("script", shell_word(job.script_path())),
      fmt::arg("state", shell_word(job.state_path())),
      fmt::arg("log", shell_word(job.log_pattern())), fmt::arg("restarts", job.max_restarts),
      fmt::arg("may_requeue", job.may_requeue),
      fmt::arg("on_success", lines_of(job.on_success, "  ")));
  const std::string_view loop = script_parts().files.front().text;
  return script + std::string(loop.substr(loop.find('\n') + 1));
}

}  // namespace slurm
}  // namespace isopleth
