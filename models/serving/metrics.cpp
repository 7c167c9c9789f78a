#include "models/serving/metrics.hpp"

#include <fmt/core.h>

namespace isopleth::serving {
namespace {

LatencyKeys declare_latency(ModelSpec& spec, const std::string& name, const std::string& meaning,
                            double noise) {
  const auto add = [&](const char* statistic, const char* words, bool headline) {
    return spec.add_metric({.name = fmt::format("{}_{}_ms", name, statistic),
                            .meaning = fmt::format("{}: {}", meaning, words),
                            .unit = "ms",
                            .headline = headline && name != "e2e",
                            .noise = noise});
  };
  const LatencyKeys keys{add("mean", "mean", true), add("p50", "median", false),
                         add("p90", "90th percentile", false), add("p99", "99th percentile", true)};
  spec.metrics[keys.mean.index].mean_of = name + "_ms";
  return keys;
}

IntervalOutputs declare_intervals(ModelSpec& spec, const Outputs& out) {
  const auto of = [&](MetricKey metric, bool may_be_headline = true) {
    return declare_interval(spec, metric, may_be_headline && spec.metrics[metric.index].headline);
  };
  const auto of_latency = [&](const LatencyKeys& keys) {
    return std::vector{of(keys.mean), of(keys.p50), of(keys.p90), of(keys.p99)};
  };
  return {.ttft = of_latency(out.ttft),
          .tpot = of_latency(out.tpot),
          .e2e = {of(out.e2e.mean), of(out.e2e.p50)},
          .throughput = {of(out.output_tokens_per_s), of(out.tokens_per_s_per_gpu),
                         of(out.requests_per_s)},
          .cost_per_million = of(out.cost_per_million),
          .max_request_rate = of(out.max_request_rate),
          .cost_at_capacity = of(out.cost_at_capacity),
          .spending = {of(out.cost_per_hour, false), of(out.cost_per_day), of(out.cost_per_month)},
          .gpu_hours = of(out.gpu_hours, false)};
}

}  // namespace

Outputs declare_metrics(ModelSpec& spec) {
  const auto headline = [&](const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .headline = true});
  };
  const auto detail = [&](const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit});
  };
  const auto part = [&](Bottleneck which, const char* meaning) {
    return std::pair(which,
                     spec.add_metric({.name = fmt::format("tpot_{}_ms", bottleneck_names.of(which)),
                                      .meaning = meaning,
                                      .unit = "ms",
                                      .part_of = "tpot_mean_ms"}));
  };
  const auto search = [&](const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit, .expensive = true});
  };
  Outputs out{
      .output_tokens_per_s = headline("output_tokens_per_s", "tokens/s", "Of all replicas"),
      .tokens_per_s_per_gpu = detail("output_tokens_per_s_per_gpu", "tokens/s",
                                     "The same for each GPU that a replica uses"),
      .input_tokens_per_s =
          detail("input_tokens_per_s", "tokens/s", "Prompt tokens, cached or not"),
      .requests_per_s = detail("requests_per_s", "1/s", "Requests completed"),
      .gpus = headline("gpus", "",
                       "Billed: of all replicas, packed into nodes; if they scale, at the peak"),
      .idle_gpus = detail("idle_gpus", "", "Of those, the ones that no replica uses"),
      .cost_per_hour =
          headline("cost_per_hour_usd", "USD/h", "Of the GPUs billed: the mean over the run"),
      .cost_per_million = headline("cost_per_million_tokens_usd", "USD",
                                   "For output tokens, with idle time billed"),
      .cost_per_day = headline("cost_per_day_usd", "USD", "The cost of an hour, times 24"),
      .cost_per_month = detail("cost_per_month_usd", "USD", "The same, times 730"),
      .gpu_hours = headline("gpu_hours", "", "Billed over the load_curve, or else over the run"),
      .on_demand_gpu_hours = detail("on_demand_gpu_hours", "", "Those beyond reserved_gpus"),
      .gpu_power = detail("gpu_power_w", "W", "The mean of the GPUs that replicas use"),
      .joules_per_token =
          detail("joules_per_token", "J", "Their energy, idle time included, for an output token"),
      // Start-up stalls and delayed batching go unrecorded, and make measured TTFT noisy.
      .ttft = declare_latency(spec, "ttft", "Time to the first token", 4),
      .tpot = declare_latency(spec, "tpot", "Time for each later token", 1),
      .e2e = declare_latency(spec, "e2e", "Time to the last token", 1),
      .itl_p99 = headline("itl_p99_ms", "ms",
                          "Gap between tokens: 99th percentile of all requests' gaps together"),
      .stall_p99 = headline("stall_p99_ms", "ms", "A request's longest gap: 99th percentile"),
      .answer_mean =
          detail("answer_ttft_mean_ms", "ms",
                 "Time from the last round's start to its first token after reasoning: mean"),
      .answer_p99 = detail("answer_ttft_p99_ms", "ms", "The same: 99th percentile"),
      .kv_transfer =
          detail("kv_transfer_ms", "ms",
                 "Of the mean TTFT: waiting for room in the decode pool, and crossing to it"),
      .completed = detail("completed", "", "Requests answered"),
      .rejected = headline("rejected", "",
                           "Requests longer than max_model_len, or than a rank's whole KV cache"),
      .duration = detail("duration_s", "s", "From the first request to the last answer"),
      .makespan = detail("makespan_s", "s", "The same; for rollouts, the time to their barrier"),
      .goodput = headline("goodput_per_s", "1/s", "Requests that met the targets"),
      .attainment =
          headline("slo_attainment", "", "Their share of all requests, rejected ones included"),
      .worst_hour = headline("worst_hour_attainment", "", "The same in the run's worst hour"),
      .failures = detail("replica_failures", "", "Times that a replica failed, with a gpu_mtbf"),
      .sustainable = headline("sustainable", "", "1 if the fleet keeps up with the load"),
      .meets_targets = headline("meets_targets", "",
                                "1 if it is sustainable and slo_attainment reaches slo_percentile"),
      .batch_size = detail("batch_size", "",
                           "Sequences decoding on the busiest rank, as the mean token sees it"),
      .kv_use =
          detail("kv_utilization", "", "Mean share of the KV cache that running requests fill"),
      .kv_tokens = detail("kv_cache_tokens", "",
                          "Tokens in a rank's KV cache, as the engine prints them at start-up"),
      .hit_rate =
          detail("prefix_hit_rate", "",
                 "Share of prompt tokens found in the prefix cache, on the GPUs or in the host"),
      .host_hit_rate =
          detail("host_hit_rate", "", "The part of that which is loaded from kv_offload"),
      .preemptions =
          detail("preemptions", "", "Times that a request lost its blocks to older ones"),
      .tokens_per_step = detail("tokens_per_step", "",
                                "Tokens that a decode step gives a sequence, with accepted drafts"),
      .attention_bubble = detail("attention_bubble_fraction", "",
                                 "Under af, the share of a step in which attention waits"),
      .ffn_bubble = detail("ffn_bubble_fraction", "", "The same for the FFN pool"),
      .extrapolated_kernels = detail("extrapolated_kernels", "",
                                     "Kernels that the run takes beyond their kernel_tables"),
      .tpot_parts = by_enumerator<Bottleneck, MetricKey>(
          {part(Bottleneck::weight_reads, "Streaming weights"),
           part(Bottleneck::kv_reads, "Attention to the KV cache"),
           part(Bottleneck::compute, "Products that arithmetic bounds, and the work between them"),
           part(Bottleneck::network, "Collectives"),
           part(Bottleneck::overhead, "Small kernels, launches and the scheduler"),
           part(Bottleneck::ffn_pool, "Under af, waiting for the FFN pool and the link to it"),
           part(Bottleneck::draft, "Drafting tokens"),
           part(Bottleneck::prefill, "Other requests' prompts, and waiting after preemption")}),
      .max_request_rate = search("max_request_rate", "1/s",
                                 "The highest rate at which these replicas meet the targets"),
      .cost_at_capacity =
          search("cost_at_capacity_usd", "USD", "For a million output tokens at that rate"),
      .min_replicas =
          search("min_replicas", "", "The fewest replicas that meet the targets under this load"),
  };
  for (const auto& [metric, purpose] : std::initializer_list<std::pair<MetricKey, Purpose>>{
           {out.output_tokens_per_s, Purpose::throughput},
           {out.max_request_rate, Purpose::throughput},
           {out.cost_per_million, Purpose::cost},
           {out.cost_at_capacity, Purpose::cost},
           {out.cost_per_hour, Purpose::spending},
           {out.cost_per_day, Purpose::spending},
           {out.cost_per_month, Purpose::spending},
           {out.tpot.mean, Purpose::time},
           {out.tpot.p99, Purpose::time},
           {out.meets_targets, Purpose::requirement}}) {
    spec.set_purpose(metric, purpose);
  }
  out.intervals = declare_intervals(spec, out);
  return out;
}

}  // namespace isopleth::serving
