#include "models/serving/trials.hpp"

#include <bit>
#include <set>

#include "models/core/trial_draft.hpp"
#include "models/serving/declarations.hpp"

namespace isopleth::serving {
namespace {

/// A server of its own, with the GPU and layout of one pool.
TrialDraft pool_alone(TrialDraft trial, const std::string& pool) {
  if (trial.gives(pool + "_tp") || trial.gives(pool + "_attention_dp"))
    trial.leave_out({"tp", "attention_dp"});
  if (trial.gives(pool + "_gpu")) trial.leave_out({"gpu_memory"});
  for (const char* name :
       {"gpu", "tp", "pp", "ep", "attention_dp", "max_batch_tokens", "max_batch_seqs"})
    trial.copy(pool + "_" + name, name);
  trial.leave_out({"Pools"});
  return trial;
}

TrialDraft within_gpus(TrialDraft trial, Count most) {
  if (trial.count("tp") * trial.count("attention_dp") * trial.count("pp") <= most) return trial;
  const auto gpus = static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(most)));
  const Count tp = trial.fit_into("tp", gpus);
  const Count stage = tp * trial.fit_into("attention_dp", gpus / tp);
  trial.fit_into("pp", gpus / stage);
  trial.fit_into("ep", stage);
  return trial;
}

/// A lone client shows the cost of the weights and of a prompt, and a full batch that of the cache.
/// Answers are cut short, and prompts grow to keep the mean context.
void add_closed_loops(TrialDraft trial, const Outcome& plan, std::vector<PointValues>& trials) {
  constexpr double longest_answer = 256;
  constexpr Count fewest_requests = 16;
  constexpr Count requests_each = 4;
  const Outputs& out = declarations().out;
  const auto of_plan = [&](MetricKey key) { return plan.metrics[key.index]; };
  const auto at_least = [](double least, double value) {
    return static_cast<Count>(std::llround(std::fmax(least, value)));
  };
  const double answer = of_plan(out.output_tokens_per_s) / of_plan(out.requests_per_s);
  const double cut = std::min(answer, longest_answer);
  const double prompt =
      of_plan(out.input_tokens_per_s) / of_plan(out.requests_per_s) + (answer - cut) / 2;
  const double batch =
      std::exp2(std::round(std::log2(of_plan(out.batch_size)))) * real(trial.count("attention_dp"));
  trial.set("output_len", at_least(2, cut));
  for (const Count clients : std::set<Count>{1, at_least(1, batch / 4), at_least(1, batch)}) {
    trial.set("concurrency", clients);
    trial.set("requests", std::max(fewest_requests, requests_each * clients));
    for (const double length : {prompt, prompt / 8}) {
      trial.set("input_len", at_least(1, length));
      trials.push_back(trial.point());
    }
  }
}

/// One replica. Pools are tried together, and each alone.
std::vector<PointValues> shrink_plan(const TrialCall& call) {
  TrialDraft plan(call.model, call.plan);
  plan.leave_out({"Load", "Rounds", "Rollouts", "Targets", "replicas", "prefill_replicas",
                  "decode_replicas", "router", "gpu_price", "prefill_gpu_price", "decode_gpu_price",
                  "ffn_gpu_price", "whole_racks"});
  std::vector<PointValues> trials;
  if (plan.count("architecture") == static_cast<Count>(Architecture::colocated)) {
    plan.leave_out({"Pools"});
  } else {
    for (const char* pool : {"prefill", "decode"})
      add_closed_loops(within_gpus(pool_alone(plan, pool), call.most_gpus), call.outcome, trials);
  }
  add_closed_loops(within_gpus(plan, call.most_gpus), call.outcome, trials);
  return trials;
}

TrialSize size_of_trial(const Outcome& trial) {
  const Outputs& out = declarations().out;
  return {trial.metrics[out.gpus.index] - trial.metrics[out.idle_gpus.index],
          trial.metrics[out.duration.index]};
}

}  // namespace

const TrialRules& trial_rules() {
  static const std::vector<std::string> timed = {"tpot_mean_ms", "ttft_mean_ms",
                                                 "output_tokens_per_s"};
  static const TrialRules rules{
      .measured = timed, .answers = timed, .shrink = shrink_plan, .size_of = size_of_trial};
  return rules;
}

}  // namespace isopleth::serving
