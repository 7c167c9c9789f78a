#include "models/serving/recommend/words.hpp"

#include <array>
#include <cmath>

namespace isopleth::serving {
namespace {

struct Target {
  const char* parameter;
  const char* metric;
  const char* phrase;
};

constexpr auto latency_targets =
    std::to_array<Target>({{"ttft_slo", "ttft_p99_ms", "the time to the first token"},
                           {"tpot_slo", "tpot_p99_ms", "the time for each token"},
                           {"itl_slo", "stall_p99_ms", "the longest gap between tokens"}});

double excess_over(PlanProbe& probe, const Candidate& plan, const Target& target) {
  return probe.gives(target.parameter) ? plan[target.metric] / probe.value(target.parameter) : 0;
}

std::string describe_pool(PlanProbe& probe, const Candidate& plan, const std::string& pool,
                          const char* noun) {
  const auto value = [&](const char* name) {
    const double own = probe.value(pool + name, plan.choices);
    return std::llround(std::isnan(own) ? probe.value(name, plan.choices) : own);
  };
  std::vector<std::string> ways;
  if (value("attention_dp") > 1)
    ways.push_back(fmt::format("{} ranks of attention", value("attention_dp")));
  if (value("ep") > 1) ways.emplace_back("whole experts on each GPU");
  if (value("pp") > 1) ways.push_back(fmt::format("a pipeline of {} stages", value("pp")));
  return fmt::format(
      "{} of {}{}", counted(static_cast<std::uint64_t>(value("replicas")), noun),
      counted(static_cast<std::uint64_t>(value("tp") * value("attention_dp") * value("pp")), "GPU"),
      ways.empty() ? "" : fmt::format(" (with {})", join_with_and(ways)));
}

std::string describe_bound(PlanProbe& probe, const Candidate& plan) {
  constexpr double binding = 0.85;
  const auto excess = [&](const Target& target) { return excess_over(probe, plan, target); };
  const Target& nearest = *std::ranges::max_element(latency_targets, {}, excess);
  const auto part = [&](const FeatureSpec::Feature& share) {
    return plan[fmt::format("tpot_{}_ms", share.name)];
  };
  const FeatureSpec::Feature& largest =
      *std::ranges::max_element(probe.spec().features.shares, {}, part);
  std::string bound = "It has room to spare at this load.";
  if (plan["sustainable"] == 0 || plan["max_request_rate"] > 0)
    bound = "It is bound by how many requests it can complete.";
  if (plan["sustainable"] == 1 && excess(nearest) > binding)
    bound = fmt::format("It is bound by the target for {}.", nearest.phrase);
  if (plan.bottleneck.starts_with("kv_c") || plan.bottleneck == "kv_overload")
    bound += " Requests wait for room in the KV cache.";
  return fmt::format("{} The largest part of a token's time, {:.0f}%, goes to {}.", bound,
                     100 * part(largest) / plan["tpot_mean_ms"], largest.phrase);
}

}  // namespace

std::string describe_fleet(PlanProbe& probe, const Candidate& plan) {
  const bool has_pools = probe.text("architecture", plan.choices) != "colocated";
  const std::string pools =
      has_pools
          ? fmt::format("{} and {}", describe_pool(probe, plan, "prefill_", "prefill replica"),
                        describe_pool(probe, plan, "decode_", "decode replica"))
          : describe_pool(probe, plan, "", "replica");
  const auto drafts = static_cast<std::uint64_t>(probe.value("speculative_tokens", plan.choices));
  return fmt::format(
      "{} {}{}, as {}{}.", readable_number(plan["gpus"] - plan["idle_gpus"]),
      probe.text("gpu", plan.choices),
      plan["idle_gpus"] > 0
          ? fmt::format(" (billed as {}, in whole servers)", readable_number(plan["gpus"]))
          : "",
      pools, drafts > 0 ? fmt::format(", drafting {} a step", counted(drafts, "token")) : "");
}

std::vector<std::string> account_for_fleet(PlanProbe& probe, const Candidate& plan) {
  return {fmt::format("It serves {} requests a second, and {:.1f}% of them meet the targets.",
                      with_interval(plan, "requests_per_s"), 100 * plan["slo_attainment"]),
          fmt::format("On average the first token takes {} ms, and each later one {} ms.",
                      with_interval(plan, "ttft_mean_ms"), with_interval(plan, "tpot_mean_ms")),
          fmt::format("It costs ${} an hour, or {} for a million output tokens.",
                      readable_number(plan["cost_per_hour_usd"]),
                      with_interval(plan, "cost_per_million_tokens_usd", "$")),
          describe_bound(probe, plan)};
}

std::vector<std::string> targets_to_relax(PlanProbe& probe, const Candidate& plan) {
  std::vector<std::string> changes;
  for (const Target& target : latency_targets) {
    if (excess_over(probe, plan, target) > 1)
      changes.push_back(fmt::format("{} to {} ms", target.parameter,
                                    readable_number(std::ceil(10 * plan[target.metric]) / 10)));
  }
  return changes;
}

double worst_excess(PlanProbe& probe, const Candidate& plan) {
  double worst = 0;
  for (const Target& target : latency_targets)
    worst = std::max(worst, excess_over(probe, plan, target));
  return worst;
}

}  // namespace isopleth::serving
