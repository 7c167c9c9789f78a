// The batch script of a job that sees a run through time limits, crashes and preemption.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth::slurm {

enum class Launcher { srun, mpirun };

struct Job {
  /// For sbatch, each as "--name=value" or "--flag".
  std::vector<std::string> options{};
  Seconds time = 0;
  /// How long before that the run is told to drain.
  Seconds warning = 0;
  bool may_requeue = true;
  Count max_restarts = 0;

  /// Shell code, as the user wrote it.
  std::vector<std::string> setup{};
  std::vector<std::string> on_success{};
  Launcher launcher = Launcher::srun;

  std::filesystem::path folder{}, program{}, cube{}, journal{};
  std::vector<std::string> arguments{};
  /// The script's own path, less its ".sh". Its state and its log go beside it.
  std::filesystem::path stem{};
  /// The user's pattern for the log, if any.
  std::string own_log{};

  [[nodiscard]] std::string script_path() const { return stem.string() + ".sh"; }
  [[nodiscard]] std::string state_path() const { return stem.string() + ".attempts"; }
  [[nodiscard]] std::string log_path() const {
    return own_log.empty() ? stem.string() + ".log" : own_log;
  }
  /// All of them, with the time, its warning and requeueing.
  [[nodiscard]] std::vector<std::string> sbatch_options() const;
  /// The same for a command line. There they win over variables such as SBATCH_ACCOUNT, as the
  /// script's own lines do not.
  [[nodiscard]] std::string sbatch_words() const;
  /// As sbatch takes it, which would read "%j" as a pattern.
  [[nodiscard]] std::string log_pattern() const;
};

/// Slurm's forms ("90", "4:00:00", "1-12") or ours ("3h50m").
Seconds parse_time(std::string_view text);

std::string batch_script(const Job& job);

}  // namespace isopleth::slurm
