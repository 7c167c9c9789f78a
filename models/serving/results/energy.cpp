#include "models/serving/results/energy.hpp"

#include <algorithm>
#include <cmath>

namespace isopleth::serving {
namespace {

/// One replica's decode steps.
struct Decoding {
  Batch batch{};
  /// The share of the time in which it has sequences to decode.
  double busy = 0;
  Seconds step = 0;
  Joules energy = 0;
  double steps_per_s = 0;
};

/// By Little's law. Clients and routers keep the count even; at random it is sometimes zero.
Decoding decoding_of(const Scenario& scenario, const Report& report) {
  const Fleet& fleet = scenario.fleet;
  const Throughput& flow = report.throughput;
  const double running =
      (flow.output_tokens - flow.answers) * report.tpot.mean / real(fleet.replicas);
  if (!(running > 0) || report.batch.decodes == 0) return {};
  const bool is_even = scenario.load.clients > 0 || fleet.replicas > 1;
  const double busy = is_even ? std::min(1.0, running) : -std::expm1(-running);
  const double share = std::min(1.0, running / busy / report.batch.all_tokens);
  const double decodes = std::max(1.0, share * report.batch.decodes);
  const Batch batch{.decodes = decodes,
                    .all_tokens = std::max(decodes, share * report.batch.all_tokens),
                    .cache_reads = report.batch.cache_reads * decodes / report.batch.decodes};
  const Seconds step = fleet.cost->time(batch);
  return {batch, busy, step, fleet.cost->energy(batch, step),
          busy / std::max(step, report.tpot.mean * report.tokens_per_step)};
}

/// What prompts add to one replica's `decoding`. They come alone, or as many together as it takes
/// to keep up with them.
Watts prefill_power(const Fleet& fleet, const Report& report, const Decoding& decoding) {
  const Throughput& flow = report.throughput;
  const double prompt = flow.input_tokens / flow.answers;
  const double computed = std::max(1.0, prompt * (1 - report.hit_rate));
  const double tokens_per_s = computed * flow.answers / real(fleet.replicas);
  const Seconds attention = fleet.cost->prompt_attention(prompt - computed, computed) / computed;
  const bool is_mixed = fleet.engine.scheduler == Scheduler::chunked_prefill;
  const double replaced = is_mixed ? decoding.busy : 0;
  const double room = 1 - decoding.steps_per_s * decoding.step;

  const double chunk = computed / std::ceil(computed / fleet.engine.max_tokens);
  const double most = fleet.engine.max_tokens * real(fleet.ranks);
  for (double tokens = chunk;; tokens = std::min(2 * tokens, most)) {
    Batch batch = is_mixed ? decoding.batch : Batch{};
    batch.prompt_tokens = std::max(chunk, tokens / real(fleet.ranks));
    batch.prompts = batch.prompt_tokens / chunk;
    batch.all_tokens += tokens;
    batch.prompt_attention = attention * batch.prompt_tokens;
    const Seconds time = fleet.cost->time(batch);
    const Seconds added = time - replaced * decoding.step;
    const double per_s = tokens_per_s / tokens;
    if (per_s * added > room && tokens < most) continue;
    return (per_s * added > room ? room / added : per_s) *
           (fleet.cost->energy(batch, time) - replaced * decoding.energy);
  }
}

}  // namespace

Watts working_power(const Scenario& scenario, const Report& report) {
  if (!std::isnan(report.throughput.working_power)) return report.throughput.working_power;
  const Decoding decoding = decoding_of(scenario, report);
  const Fleet& prefilling = scenario.prefilling();
  return real(scenario.fleet.replicas) * decoding.steps_per_s * decoding.energy +
         real(prefilling.replicas) *
             prefill_power(prefilling, report, scenario.handover ? Decoding{} : decoding);
}

Watts total_power(const Scenario& scenario, const Report& report) {
  Watts idle = 0;
  for (const PoolIndex pool : scenario.pools()) {
    const Fleet& fleet = scenario.pool(pool);
    const double groups =
        report.history ? report.history->usage().mean_replicas(pool) * real(fleet.groups_each)
                       : real(fleet.replicas);
    idle += groups * fleet.cost->idle_power();
  }
  return idle + working_power(scenario, report);
}

}  // namespace isopleth::serving
