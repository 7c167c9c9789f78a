#include "slurm/sbatch.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <sys/wait.h>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::slurm {

// NOLINTBEGIN(bugprone-command-processor): every word from the user is quoted by `shell_word`.
void check_shell_code(const std::vector<std::string>& lines) {
  if (!lines.empty() &&
      std::system(("bash -n -c -- " + shell_word(join(lines, "\n"))).c_str()) != 0)
    throw InputError("this is not valid shell code, for the reason above");
}

std::string submit(const Job& job) {
  constexpr int command_not_found = 127;
  const std::string command =
      fmt::format("sbatch --parsable {} {} {}", job.sbatch_words(),
                  as_argument("--output", job.log_pattern()), shell_word(job.script_path()));
  std::FILE* answer = ::popen(command.c_str(), "r");
  if (answer == nullptr) throw std::runtime_error("cannot start sbatch");
  std::string text;
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), answer) != nullptr;)
    text = line.data();
  const int status = ::pclose(answer);
  if (WEXITSTATUS(status) == command_not_found)
    throw std::runtime_error(fmt::format(
        "there is no sbatch here; submit from a login node. The script is {}", job.script_path()));
  if (status != 0)
    throw InputError("sbatch did not take the job, for the reason above. The script is {}",
                     job.script_path());
  // With several clusters it is "number;cluster".
  const std::vector<std::string> words = split(text, "; \n");
  return words.empty() ? "" : words[words.size() > 2 ? words.size() - 1 : 0];
}
// NOLINTEND(bugprone-command-processor)

}  // namespace isopleth::slurm
