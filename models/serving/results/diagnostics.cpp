#include "models/serving/results/diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/text.hpp"

namespace isopleth::serving {
namespace {

const char* limit_in_words(Limit limit) {
  if (limit == Limit::kv_capacity) return "the KV cache is full";
  return limit == Limit::batch_size ? "the batch is at max_batch_seqs"
                                    : "prompts fill max_batch_tokens";
}

std::vector<Finding> row_of(const char* name, const Deployment& deployment,
                            const MemoryBudget& memory, Count replicas) {
  const Layout& layout = deployment.layout;
  const bool has_cache = memory.sequence(1) > 0;
  return {{"pool", name},
          {"gpu", deployment.gpu->description},
          {"layout", fmt::format("tp{} dp{} ep{} pp{}", layout.tp, layout.attention_dp, layout.ep,
                                 layout.pp)},
          {"replicas", real(replicas)},
          {"gpus", real(replicas * layout.gpus())},
          {"weights_gb", memory.weights / gigabyte},
          {"kv_cache_gb", has_cache ? memory.cache / gigabyte : 0}};
}

}  // namespace

Findings diagnose(const Scenario& scenario, const Report& report, const Saturation& saturation,
                  const EvaluatorOptions& options, const Outcome& outcome) {
  const MemoryBudget& memory = scenario.fleet.memory;
  const Load& load = scenario.load;
  const double saturation_rate = saturation.rate();
  const Outputs& out = declarations().out;
  Findings found{.facts = {{"weights_gb", memory.weights / gigabyte},
                           {"reserved_gb", memory.reserved / gigabyte},
                           {"kv_cache_gb", memory.cache / gigabyte},
                           {"saturation_requests_per_s", saturation_rate},
                           {"percentiles",
                            options.fidelity == Fidelity::analytic ? "estimates" : "simulated"}}};
  if (scenario.handover && saturation.link < unbounded) {
    found.facts.insert(found.facts.end(), {{"prefill_saturation_per_s", saturation.prefill},
                                           {"link_saturation_per_s", saturation.link},
                                           {"decode_saturation_per_s", saturation.decode}});
  }
  if (scenario.handover)
    found.facts.push_back({"kv_link_gb_per_s", scenario.handover->slower() / gigabyte});
  if (!std::isnan(report.switched_at)) found.facts.push_back({"switched_at_s", report.switched_at});
  if (load.clients == 0 && !scenario.operation)
    found.facts.push_back({"offered_requests_per_s", load.rate});
  const auto warn_if = [&](bool condition, std::string text) {
    if (condition) found.warnings.push_back(std::move(text));
  };
  const bool keeps_up = outcome.metrics[out.sustainable.index] == 1;
  warn_if(!scenario.operation && keeps_up && load.rate >= saturation_rate,
          fmt::format("The fleet keeps up, but would not recover from a backlog: with its batches "
                      "full it completes only about {} requests a second. A lower max_batch_seqs "
                      "guards against that.",
                      readable_number(saturation_rate)));
  warn_if(!scenario.operation && !keeps_up,
          fmt::format("The load is not sustainable: {} requests a second arrive, and the fleet "
                      "saturates at about {}. Latencies hold only for a run of this length.",
                      readable_number(load.rate), readable_number(saturation_rate)));
  warn_if(report.limit != Limit::none,
          fmt::format("Requests wait because {}.", limit_in_words(report.limit)));
  const Count longest = scenario.longest_context() + 1;
  warn_if(
      report.rejected > 0,
      fmt::format("{} of the requests are rejected: they are longer than the {} tokens that {}.",
                  readable_number(report.rejected), readable_number(real(longest)),
                  longest == scenario.fleet.engine.max_model_len ? "max_model_len allows"
                                                                 : "a rank's KV cache holds"));
  const double idle = outcome.metrics[out.idle_gpus.index];
  warn_if(
      idle > 0 && !scenario.operation,
      fmt::format("The replicas do not fill their nodes: {} of the GPUs billed stand idle.", idle));
  const std::vector<std::string> beyond = extrapolated_kernels(scenario, report);
  warn_if(!beyond.empty(),
          fmt::format("Extrapolated beyond the kernel tables, along the roofline: {}.",
                      join(beyond, "; ")));
  warn_if(outcome.metrics[out.max_request_rate.index] == 0,
          "No rate meets the targets: even requests on their own miss them.");
  return found;
}

void add_pools(Findings& found, const ClusterPlan& cluster, const FleetSize& size) {
  if (cluster.pools().size() == 1) return;
  for (const std::unique_ptr<PoolPlan>& pool : cluster.pools()) {
    const Count replicas =
        pool.get() == cluster.tail()
            ? cluster.gpus(size) / pool->gpus()
            : size.at(pool.get() == cluster.prefill() ? prefill_pool : main_pool);
    const auto place = pool.get() == cluster.prefill() ? found.parts.begin() : found.parts.end();
    found.parts.insert(place, row_of(pool->name, pool->main, pool->memory, replicas));
    if (pool->ffn) found.parts.push_back(row_of("ffn", *pool->ffn, *pool->ffn_memory, replicas));
  }
}

std::vector<std::string> extrapolated_kernels(const Scenario& scenario, const Report& report) {
  std::vector<std::string> names;
  const Fleet& prefill = scenario.prefilling();
  if (!prefill.cost->has_tables() && !scenario.fleet.cost->has_tables()) return names;
  const double longest =
      real(std::min(scenario.longest_context(), scenario.load.pattern.longest_prompt()));
  const double chunk = std::min(longest, prefill.engine.max_tokens);
  prefill.cost->name_extrapolated({.prompts = 1, .prompt_tokens = chunk, .all_tokens = chunk},
                                  longest, names);
  if (report.batch.decodes > 0) scenario.fleet.cost->name_extrapolated(report.batch, 0, names);
  return names;
}

}  // namespace isopleth::serving
