#include "models/serving/recommend/planner.hpp"

#include <cmath>

#include "models/core/error.hpp"
#include "models/serving/recommend/fleet_search.hpp"

namespace isopleth::serving {
namespace {

std::unique_ptr<PlanSearch> search_for(const PlanQuestion& question) {
  PlanProbe& probe = question.probe;
  if (question.deadline)
    throw InputError("serving has no deadline; give a request_rate, and targets such as ttft_slo");
  if (probe.text("architecture") == "af")
    throw InputError(
        "no engine launches architecture=af, so recommend does not search it; sweep it with run");
  if (gives_load(probe)) return search_for_load(question);
  if (!question.gpus)
    throw InputError("give the GPUs that you have, as gpus=32, or the load, as request_rate=20");
  return search_capacity(question);
}

/// Groups of experts that the user fixed need as many GPUs.
Assignments plain_plan(PlanProbe& probe) {
  Assignments plan = {{"gpu_memory", "1000000 GB"}};
  for (const std::string pool : {"", "prefill_", "decode_"}) {
    if (!probe.gives(pool + "ep") || probe.gives(pool + "attention_dp")) continue;
    const double tp = probe.gives(pool + "tp") ? probe.value(pool + "tp") : 1;
    plan.push_back({pool + "attention_dp", exact_number(std::ceil(probe.value(pool + "ep") / tp))});
  }
  return plan;
}

}  // namespace

const Planner& planner() {
  static const Planner declared = [] {
    Planner made{.software = "engine",
                 .usual_software = engine_names.list(),
                 .chooses = {"architecture", "speculative_tokens"},
                 .metrics = {"gpus", "requests_per_s", "max_request_rate", "output_tokens_per_s",
                             "cost_per_hour_usd", "cost_per_million_tokens_usd", "ttft_mean_ms",
                             "ttft_p99_ms", "tpot_mean_ms", "tpot_p99_ms", "slo_attainment"},
                 .plain_plan = plain_plan,
                 .search = search_for};
    for (const char* pool : {"", "prefill_", "decode_"}) {
      for (const std::string& name :
           split("tp attention_dp ep pp replicas max_batch_tokens max_batch_seqs"))
        made.chooses.push_back(pool + name);
    }
    return made;
  }();
  return declared;
}

}  // namespace isopleth::serving
