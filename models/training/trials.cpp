#include "models/training/trials.hpp"

#include <set>

#include "models/core/trial_draft.hpp"
#include "models/training/declarations.hpp"

namespace isopleth::training {
namespace {

/// Each GPU keeps its share of a sequence.
TrialDraft on_fewer_gpus(TrialDraft trial, Count gpus, Count tp, bool has_pipeline) {
  trial.set("gpus_per_island", gpus);
  tp = trial.fit_into("tp", std::gcd(tp, gpus));
  const Count whole_cp = trial.count("cp");
  const Count cp = trial.fit_into("cp", gpus / tp);
  if (cp < whole_cp) trial.set("seq_len", trial.count("seq_len") / whole_cp * cp);
  const Count pp = trial.fit_into("pp", has_pipeline ? gpus / tp / cp : 1);
  if (pp == 1) trial.leave_out({"vpp", "schedule"});
  if (trial.count("vpp") > 2) trial.set("vpp", 2);
  const Count ep = trial.fit_into("ep", gpus / pp);
  trial.fit_into("etp", gpus / pp / ep);
  trial.fit_into("shard_group", gpus / tp / pp);
  return trial;
}

/// Short and long stages tell the layers from the vocabulary. Few and many micro-batches tell what
/// a step does once from what each of them does.
void add_depths_and_batches(TrialDraft trial, Count stage_layers,
                            std::vector<PointValues>& trials) {
  const Count pp = trial.count("pp");
  const Count vpp = trial.count("vpp");
  const Count dp = trial.count("gpus_per_island") / (trial.count("tp") * trial.count("cp") * pp);
  for (const Count layers : std::set<Count>{2, 4, 8, stage_layers}) {
    if (layers > stage_layers || layers % vpp != 0) continue;
    trial.set("layers", layers * pp);
    for (const Count micro_batches : {pp == 1 ? 1 : 2 * pp, 8 * pp}) {
      trial.set("global_batch", dp * trial.count("micro_batch") * micro_batches);
      trials.push_back(trial.point());
    }
  }
}

/// One island: of one node, and of more where the plan has more.
std::vector<PointValues> shrink_plan(const TrialCall& call) {
  TrialDraft plan(call.model, call.plan);
  const Count stage_layers =
      std::max<Count>(1, plan.count("layers") / (plan.count("pp") * plan.count("wan_pp")));
  const Count most = std::min(call.most_gpus, plan.count("gpus_per_island"));
  const Count node = std::min(most, plan.count("gpus_per_node"));
  plan.leave_out({"Wide area", "Synchronisation", "Power", "stage_split", "tokens", "equal_loss",
                  "gpu_price", "nic_price", "whole_racks", "gpu_mtbf", "checkpoint_time",
                  "checkpoint_interval", "restart_time"});
  const Count tp = plan.count("tp");
  std::vector<PointValues> trials;
  for (const Count gpus :
       std::set{node, std::min<Count>(2, most / node) * node, most / node * node}) {
    for (const Count ways : std::set{tp, tp % 2 == 0 ? tp / 2 : 1}) {
      for (const bool has_pipeline : {true, false})
        add_depths_and_batches(on_fewer_gpus(plan, gpus, ways, has_pipeline), stage_layers, trials);
    }
  }
  return trials;
}

TrialSize size_of_trial(const Outcome& trial) {
  constexpr double steps = 30;
  const Outputs& out = declarations().out;
  return {trial.metrics[out.gpus.index], steps * trial.metrics[out.step_time_s.index]};
}

}  // namespace

const TrialRules& trial_rules() {
  static const TrialRules rules{.measured = {"step_time_s", "memory_gb"},
                                .answers = {"step_time_s"},
                                .shrink = shrink_plan,
                                .size_of = size_of_trial};
  return rules;
}

}  // namespace isopleth::training
