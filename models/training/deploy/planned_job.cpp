#include "models/training/deploy/planned_job.hpp"

#include <cmath>

#include "models/training/analytic/evaluator.hpp"
#include "models/training/deploy/carried_values.hpp"

namespace isopleth::training {
namespace {

/// Lines of whole words, for a terminal.
std::string comment_lines(const std::string& sentence) {
  constexpr std::size_t width = 98;
  std::vector<std::string> lines;
  for (const std::string& word : split(sentence, " \n")) {
    if (lines.empty() || lines.back().size() + word.size() > width) lines.emplace_back("#");
    lines.back() += " " + word;
  }
  return join(lines, "\n");
}

Count whole_steps(double steps) {
  constexpr double most = 1e15;
  if (steps > most) throw InputError("the run has over {} steps; give fewer tokens", most);
  return std::max<Count>(1, std::llround(steps));
}

}  // namespace

PlannedJob::PlannedJob(const PointRequest& request) : request_(request) {
  InputFiles files = request.settings.files();
  const std::vector<Parameter>& parameters = request.settings.parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind != Kind::source) continue;
    for (const std::string& choice : parameters[i].choices) sources_.load(i, choice, {}, files);
  }
  const Point point = request.point.point();
  Outcome outcome{.metrics = std::vector(request.spec().metrics.size(), no_value)};
  if (!fleet_.update(point, setup_stage, outcome)) {
    throw InputError("this plan is {}. {} Change it, or let recommend find one",
                     describe_outcome(request.spec(), outcome), fleet_.refusal());
  }
  analytic_evaluator(sources_, {.wanted = request.spec().usual_metrics()})
      ->evaluate(point, setup_stage, outcome);
  const Outputs& out = declarations().out;
  const double batch = declarations().in.work.read(point).batch_tokens();
  steps_ = whole_steps(std::ceil(round_coordinate(outcome[out.trained_tokens] / batch)));
  steps_between_checkpoints_ = whole_steps(
      std::min(real(steps_), outcome[out.checkpoint_interval_s] / outcome[out.step_time_s]));
}

Count PlannedJob::count(std::string_view parameter) const {
  return std::llround(request_.point.values[request_.spec().parameter_index(parameter)]);
}

std::vector<Count> PlannedJob::chunks() const {
  return split_layers(plan().setup.layer_list, plan().layout.pp, plan().strategy.chunks);
}

std::string PlannedJob::text(const JobScript& script, std::vector<std::string>& notices) const {
  const Fabric& fabric = plan().layout.fabric;
  const Count each = std::min({fabric.gpus, fabric.gpus_per_node, fabric.machine.gpus_per_server});
  const Count servers = (fabric.gpus + each - 1) / each;
  const Framework framework = plan().setup.framework.value_or(Framework::megatron);

  std::vector<std::string> comments = {
      fmt::format("For {} {}. Run it from the top of that source tree{}.",
                  framework_titles.of(framework), framework_releases.of(framework),
                  servers == 1 ? ""
                               : fmt::format(", once on each of {} servers, with NODE_RANK from 0 "
                                             "and the first one's address in MASTER_ADDR",
                                             servers))};
  if (fabric.machine.is_rack() && fabric.nodes() > 1) {
    comments.push_back(
        fmt::format("Take {} GPUs of each rack, in consecutive ranks.", fabric.gpus_per_node));
  }
  comments.insert(comments.end(), script.comments.begin(), script.comments.end());

  std::vector<std::string> lines = {"#!/bin/sh"};
  std::ranges::transform(comments, std::back_inserter(lines), comment_lines);
  const double tokens = real(steps_) * real(count("global_batch")) * real(count("seq_len"));
  lines.push_back(carrying_comment(
      request_, {{"tokens", tokens}, {"gpus_per_island", real(servers * each)}}, notices));
  lines.insert(lines.end(), script.preparations.begin(), script.preparations.end());

  std::string gpus = std::to_string(each);
  if (servers > 1) lines.emplace_back(R"(rank="${NODE_RANK:-${SLURM_NODEID:-0}}")");
  if (fabric.gpus % each != 0) {
    lines.push_back(fmt::format(R"(if [ "$rank" = {} ]; then gpus={}; else gpus={}; fi)",
                                servers - 1, fabric.gpus % each, each));
    gpus = R"("$gpus")";
  }
  std::vector<std::string> command = {
      fmt::format("torchrun --nnodes {} --nproc-per-node {}", servers, gpus)};
  if (servers > 1) {
    command.front() += R"( --node-rank "$rank")";
    command.emplace_back(
        R"(--master-addr "${MASTER_ADDR:-localhost}" --master-port "${MASTER_PORT:-29500}")");
  }
  command.push_back(script.program);
  std::ranges::copy(script.flags.lines(), std::back_inserter(command));
  command.insert(command.end(), script.last_words.begin(), script.last_words.end());
  command.emplace_back(R"("$@")");
  lines.push_back(join(command, " \\\n  "));
  return join(lines, "\n") + "\n";
}

}  // namespace isopleth::training
