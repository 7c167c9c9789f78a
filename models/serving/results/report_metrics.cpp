#include "models/serving/results/report_metrics.hpp"

#include <cmath>

#include "models/serving/results/capacity.hpp"
#include "models/serving/results/diagnostics.hpp"

namespace isopleth::serving {
namespace {

void set_latency(Outcome& outcome, const LatencyKeys& keys, const Latency& latency) {
  outcome[keys.mean] = latency.mean / millisecond;
  outcome[keys.p50] = latency.p50 / millisecond;
  outcome[keys.p90] = latency.p90 / millisecond;
  outcome[keys.p99] = latency.p99 / millisecond;
}

}  // namespace

void report_rates(const Outputs& out, const Scenario& scenario, const Report& report,
                  double used_gpus, bool keeps_up, Outcome& outcome) {
  const Throughput& throughput = report.throughput;
  outcome[out.output_tokens_per_s] = throughput.output_tokens;
  outcome[out.tokens_per_s_per_gpu] = throughput.output_tokens / used_gpus;
  outcome[out.input_tokens_per_s] = throughput.input_tokens;
  outcome[out.requests_per_s] = throughput.answers;
  outcome[out.completed] = report.completed;
  outcome[out.rejected] = report.rejected;
  outcome[out.duration] = outcome[out.makespan] = report.duration;
  outcome[out.goodput] = report.attainment * throughput.requests;
  outcome[out.attainment] = report.attainment;
  outcome[out.worst_hour] =
      report.history ? report.history->worst_hour_attainment() : report.attainment;
  outcome[out.failures] = report.history ? report.history->failures : 0;
  outcome[out.sustainable] = keeps_up ? 1 : 0;
  outcome[out.meets_targets] = keeps_up && meets_targets(report, scenario.targets) ? 1 : 0;
  set_latency(outcome, out.ttft, report.ttft);
  set_latency(outcome, out.tpot, report.tpot);
  set_latency(outcome, out.e2e, report.e2e);
  outcome[out.itl_p99] = report.itl_p99 / millisecond;
  outcome[out.stall_p99] = report.stall_p99 / millisecond;
  outcome[out.answer_mean] = report.answer.mean / millisecond;
  outcome[out.answer_p99] = report.answer.p99 / millisecond;
  outcome[out.kv_transfer] = report.handover / millisecond;
}

void report_state(const Outputs& out, const Scenario& scenario, const Report& report,
                  Outcome& outcome) {
  const MemoryBudget& memory = scenario.fleet.memory;
  const double block = real(scenario.fleet.engine.block_tokens);
  outcome[out.batch_size] = report.batch.decodes;
  outcome[out.kv_use] = report.kv_use;
  outcome[out.kv_tokens] =
      memory.tokens < unbounded ? block * std::floor(memory.tokens / block) : 0;
  outcome[out.hit_rate] = report.hit_rate;
  outcome[out.host_hit_rate] = report.host_hit_rate;
  outcome[out.preemptions] = report.preemptions;
  outcome[out.tokens_per_step] = report.tokens_per_step;
  const Bubbles bubbles = scenario.fleet.cost->bubbles(report.batch);
  outcome[out.attention_bubble] = bubbles.attention;
  outcome[out.ffn_bubble] = bubbles.ffn;
  outcome[out.extrapolated_kernels] = real(std::ssize(extrapolated_kernels(scenario, report)));
}

}  // namespace isopleth::serving
