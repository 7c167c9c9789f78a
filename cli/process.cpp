#include "cli/process.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/printer.hpp"

namespace isopleth::cli {
namespace {

std::atomic<Stop> signalled = Stop::none;

void note_signal(int signal) {
  if (signalled != Stop::now) signalled = signal == SIGUSR1 ? Stop::drain : Stop::now;
}

struct Job {
  MpiSession mpi;
  Host host{.communicator = mpi.world(), .child_command = {"/proc/self/exe", child_argument}};
};

std::optional<Job> job;

}  // namespace

std::function<Stop()> catch_signals() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  outlive_readers();
  return [] { return signalled.load(); };
}

ProgressCallback progress_bar() {
  if (isatty(STDERR_FILENO) != 0) {
    return [](const Progress& progress) {
      constexpr std::size_t width = 20;
      const std::string filled(static_cast<std::size_t>(width * progress.done / progress.total),
                               '#');
      std::cerr << fmt::format("\r[{:.<{}}] {}\x1b[K{}", filled, width, progress.text(),
                               progress.is_last ? "\n" : "");
    };
  }
  static constexpr Seconds shortest_gap = 1;
  static constexpr Seconds longest_gap = 60;
  return [next = std::make_shared<Seconds>(shortest_gap)](const Progress& progress) {
    if (progress.elapsed < *next && !progress.is_last) return;
    std::cerr << progress.text() + '\n';
    *next = progress.elapsed + std::clamp(progress.elapsed / 2, shortest_gap, longest_gap);
  };
}

Host& start_ranks() { return job.emplace().host; }

void end_ranks(int exit_code) {
  if (!job) return;
  std::fflush(nullptr);
  const Communicator::Health health = job->host.communicator.health;
  job->mpi.end(health, exit_code);
  if (health != Communicator::Health::sound || job->host.busy_threads.any()) std::_Exit(exit_code);
}

}  // namespace isopleth::cli
