#include "models/rag/metrics.hpp"

#include "models/rag/cost/flow.hpp"

namespace isopleth::rag {

Outputs declare_metrics(ModelSpec& spec, const std::vector<std::size_t>& algorithm) {
  const auto headline = [&](const char* name, const char* unit, const char* meaning,
                            Purpose purpose) {
    return spec.add_metric(
        {.name = name, .meaning = meaning, .unit = unit, .headline = true, .purpose = purpose});
  };
  const auto detail = [&](const char* name, const char* unit, const char* meaning) {
    return spec.add_metric({.name = name, .meaning = meaning, .unit = unit});
  };
  const auto chosen = [&](const std::string& name) {
    return spec.add_metric(
        {.name = "chosen_" + name, .meaning = "The " + name + " of the best deployment"});
  };
  std::vector<std::string> reads = {"quality_table"};
  for (const std::size_t parameter : algorithm) reads.push_back(spec.parameters[parameter].name);
  const auto measured = [&](const char* name, const char* meaning) {
    return spec.add_metric(
        {.name = name, .meaning = meaning, .headline = true, .expensive = true, .reads = reads});
  };
  const auto part = [&](const char* name, const char* meaning) {
    return spec.add_metric(
        {.name = name, .meaning = meaning, .unit = "ms", .part_of = "latency_ms"});
  };
  const auto latency = [&](const std::string& name, const std::string& meaning) {
    const auto add = [&](const char* statistic, const char* words, bool is_headline) {
      return spec.add_metric({.name = name + "_" + statistic + "_ms",
                              .meaning = meaning + ": " + words,
                              .unit = "ms",
                              .headline = is_headline});
    };
    return LatencyKeys{add("mean", "mean", name == "ttft"), add("p50", "median", false),
                       add("p90", "90th percentile", false), add("p99", "99th percentile", true)};
  };
  return {
      .queries_per_s = headline("queries_per_s", "1/s", "Questions answered", Purpose::throughput),
      .latency = headline("latency_ms", "ms", "Mean time to answer one", Purpose::time),
      .cost_per_thousand =
          headline("cost_per_thousand_usd", "USD", "For a thousand questions", Purpose::cost),
      .cost_per_hour =
          headline("cost_per_hour_usd", "USD/h",
                   "Of the GPUs, in whole nodes past the first, the cores and the index's memory",
                   Purpose::spending),
      .quality = measured("quality", "Of the answers, as your table or evaluator measured it"),
      .recall =
          measured("recall", "Of the retrieval, likewise; it is not the quality of the answers"),
      .stage_times = by_enumerator<Stage, MetricKey>(
          {{expand, part("expand_ms", "The LLM writes further queries")},
           {encode, part("encode_ms", "Queries become vectors")},
           {search, part("retrieve_ms", "Searching, and waiting for cores")},
           {rerank, part("rerank_ms", "Scoring the candidates")},
           {compress, part("compress_ms", "Shortening the chunks")},
           {generate, part("generate_ms", "The LLM answers")}}),
      .search_ms = detail("search_ms", "ms", "One search on one core of an idle machine"),
      .index_gb = detail("index_gb", "GB", "The index in memory"),
      .tp = chosen("tp"),
      .small_model_gpus = chosen("small_model_gpus"),
      .small_model_batch = chosen("small_model_batch"),
      .search_threads = chosen("search_threads"),
      .concurrency = chosen("concurrency"),
      .ttft = latency("ttft", "From a question to its answer's first token"),
      .e2e = latency("e2e", "From a question to its answer's last token"),
      .saturation = detail("saturation_requests_per_s", "1/s",
                           "The most questions that this deployment can answer"),
      .attainment = headline("slo_attainment", "", "Share of the questions that meet ttft_slo",
                             Purpose::none),
      .sustainable =
          headline("sustainable", "", "1 if the deployment keeps up with the load", Purpose::none),
      .meets_targets = headline("meets_targets", "",
                                "1 if it is sustainable and slo_attainment reaches slo_percentile",
                                Purpose::requirement)};
}

}  // namespace isopleth::rag
