#include "models/training/deploy/megatron_log.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "models/core/text.hpp"
#include "models/readers/log_lines.hpp"

namespace isopleth::training {
namespace {

constexpr std::string_view iteration_time = "elapsed time per iteration (";

/// "name ........ value". Timers have a colon after their dots.
std::optional<Assignment> megatron_argument(const LogLine& line) {
  const std::size_t dots = line.text.find(" ...");
  if (dots == std::string::npos) return std::nullopt;
  const std::size_t end = line.text.find_first_not_of('.', dots + 1);
  const std::vector<std::string> before = split(line.text.substr(0, dots), " :");
  if (end == std::string::npos || line.text[end] != ' ' || before.empty()) return std::nullopt;
  return Assignment{before.back(), line.text.substr(end + 1)};
}

class MegatronStart {
 public:
  [[nodiscard]] bool has_arguments() const { return job_.arguments.has("hidden_size"); }
  [[nodiscard]] bool has_reports() const { return !job_.reports.empty(); }

  /// The same job, started again.
  [[nodiscard]] MegatronStart again() const {
    MegatronStart next;
    next.job_.arguments = job_.arguments;
    return next;
  }

  void read(const LogLine& line) {
    std::map<std::string, std::string>& arguments = job_.arguments.values;
    if (line.has(iteration_time)) {
      read_iteration(line);
    } else if (line.has("iterations) memory (MB)")) {
      // The optimizer's state is made at the end of the first iteration.
      if (line.number_after("(after ").value_or(0) < 2) return;
      Bytes& peak = peaks_[line.number_after("[Rank ").value_or(0)];
      peak = std::max(peak, line.number_after("max allocated:").value_or(0) * (1 << 20));
    } else if (line.has("saving checkpoint at iteration") ||
               line.has("validation loss at iteration")) {
      pauses_.push_back(line.number_after(" at iteration").value_or(job_.last_step()));
    } else if (line.has("> padded vocab") && line.number_after("new size:")) {
      arguments["padded_vocab_size"] = exact_number(line.number_after("new size:").value_or(0));
    } else if (const auto argument = megatron_argument(line)) {
      arguments.emplace(argument->name, argument->value);
    }
  }

  LoggedJob finish() && {
    const NamedArguments& arguments = job_.arguments;
    for (const double step : pauses_) job_.disturb(step + 1);
    // Recent releases report the first iteration apart, and count it in the next report again.
    if (has_reports() && arguments.number_or("log_interval", 1) > 1 &&
        job_.reports.begin()->first == 1)
      job_.disturb(2);
    if (arguments.is_on("profile use_nsys_profiler")) {
      const double end = arguments.number_or("profile_step_end", 0) + 1;
      auto report = job_.reports.upper_bound(arguments.number_or("profile_step_start", 0));
      for (; report != job_.reports.end() && report->first < end; ++report)
        report->second.is_disturbed = true;
      if (has_reports() && job_.reports.begin()->first < end) job_.disturb(end);
    }
    job_.peak_memory = fullest_gpu();
    return std::move(job_);
  }

 private:
  void read_iteration(const LogLine& line) {
    const std::optional<double> step = line.number_after("iteration ");
    const Seconds time =
        line.number_after("per iteration (s):")
            .value_or(line.number_after("per iteration (ms):").value_or(0) * millisecond);
    // A line may have been cut short when the job was killed.
    if (!step || time <= 0 || line.after(iteration_time).find('|') == std::string_view::npos)
      return;
    StepReport& report = job_.report(*step, line.number, time);
    report.global_batch = line.number_after("global batch size:").value_or(0);
    report.is_disturbed = line.number_after("skipped iterations:").value_or(0) > 0;
  }

  /// Only if a rank of every stage has reported. A stage's ranks are neighbours.
  [[nodiscard]] Bytes fullest_gpu() const {
    const double stages = job_.arguments.number_or("pipeline_model_parallel_size", 0);
    const double ranks = job_.arguments.number_or("world_size", 0);
    if (stages < 1 || ranks < 1) return 0;
    std::set<double> reported;
    Bytes most = 0;
    for (const auto& [rank, peak] : peaks_) {
      reported.insert(std::floor(rank * stages / ranks));
      most = std::max(most, peak);
    }
    return static_cast<double>(reported.size()) >= stages ? most : 0;
  }

  LoggedJob job_;
  /// The steps after which it saved or evaluated.
  std::vector<double> pauses_;
  /// By rank.
  std::map<double, Bytes> peaks_;
};

}  // namespace

bool is_megatron_log(const InputFile& file) {
  return std::ranges::any_of(log_lines(file), [](const LogLine& line) {
    return line.has(iteration_time) || line.has("tensor_model_parallel_size ...");
  });
}

std::vector<LoggedJob> parse_megatron_log(const InputFile& file) {
  std::vector<LoggedJob> jobs;
  MegatronStart start;
  const auto begin = [&](MegatronStart next) {
    jobs.push_back(std::exchange(start, std::move(next)).finish());
  };
  for (const LogLine& line : log_lines(file)) {
    if (line.has("-- arguments --") && start.has_arguments()) begin({});
    if (line.has("before the start of training step") && start.has_reports()) begin(start.again());
    start.read(line);
  }
  begin({});
  return jobs;
}

}  // namespace isopleth::training
