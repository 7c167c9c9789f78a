#include "models/serving/deploy/benchmark_results.hpp"

#include <cmath>

#include "models/core/parameter.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/readers/json_rows.hpp"
#include "models/serving/cost/layout.hpp"
#include "models/serving/deploy/launch/dialect.hpp"

namespace isopleth::serving {
namespace {

/// One JSON object.
struct SavedResult {
  const Table& table;
  const Table::Row& row;

  /// The first of the keys that has a value.
  [[nodiscard]] std::string text(std::string_view keys) const {
    for (const std::string& key : split(keys)) {
      const auto column = index_named(table.columns, key);
      if (column && !row.cells[*column].empty()) return row.cells[*column];
    }
    return "";
  }

  [[nodiscard]] double number_or(const char* key, double otherwise) const {
    return text(key).empty() ? otherwise : parse_value({.name = key}, text(key));
  }

  [[nodiscard]] std::string positive(std::string_view keys) const {
    return parse_number(text(keys)).value_or(1) > 0 ? text(keys) : "";
  }

  [[nodiscard]] double count(const char* key) const {
    if (text(key).empty())
      throw InputError("there is no {}; is this a result of vLLM's or SGLang's benchmark?", key);
    return parse_value({.name = key, .kind = Kind::integer, .minimum = 0}, text(key));
  }

  /// SGLang saves only how many completed.
  [[nodiscard]] double requests() const {
    return count(text("num_prompts").empty() ? "completed" : "num_prompts");
  }

  /// Python saves an unlimited rate as "inf" or as a bare Infinity.
  [[nodiscard]] bool is_paced() const {
    return !text("request_rate").empty() && !lower_case(text("request_rate")).starts_with("inf");
  }
};

/// Why `serving` cannot stand for this run, if it cannot.
std::string why_not_modelled(const SavedResult& result, const SavedResult& server) {
  if (result.count("completed") == 0 || result.count("completed") < result.requests())
    return fmt::format("only {} of its {} requests completed", result.text("completed"),
                       result.requests());
  if (result.text("request_rate") == "trace") return "its requests came at the times of a trace";
  if (result.is_paced() && result.number_or("max_concurrency", unbounded) < result.requests())
    return "a request_rate together with a max_concurrency is not modelled";
  if (!result.text("ramp_up_strategy").empty()) return "a rate that ramps up is not modelled";
  if (server.number_or("speculative_eagle_topk", 1) > 1) return "a tree of drafts is not modelled";
  return "";
}

BenchmarkRun::Values load_of(const SavedResult& result) {
  // SGLang draws its random lengths evenly, from the ratio times the longest.
  // Its benchmark does so whatever server it is aimed at, and only it counts the answers again.
  const bool is_by_sglang = lower_case(result.text("backend")).starts_with("sglang") ||
                            !result.text("total_output_tokens_retokenized").empty();
  const double spread = is_by_sglang && result.text("dataset_name") == "random"
                            ? 1 - result.number_or("random_range_ratio", 1)
                            : 0;
  const auto longest = [&](const char* total) {
    return exact_number(
        std::round(result.count(total) / result.count("completed") / (1 - spread / 2)));
  };
  BenchmarkRun::Values load = {
      {"input_len", longest("total_input_tokens")},
      {"output_len", longest("total_output_tokens")},
      {"length_spread", spread > 0 ? exact_number(spread) : ""},
      {"requests", exact_number(result.requests())},
      {"measured_ttft_mean_ms", result.positive("mean_ttft_ms")},
      {"measured_tpot_mean_ms", result.positive("mean_tpot_ms")},
      {"measured_e2e_mean_ms", result.positive("mean_e2el_ms mean_e2e_latency_ms")}};
  if (result.is_paced()) {
    // Its throughput is the luck of its arrivals more than the server's speed.
    load.insert({{"measure", "whole_run"},
                 {"request_rate", result.text("request_rate")},
                 {"burstiness", result.text("burstiness")}});
  } else {
    const double clients =
        std::min(result.number_or("max_concurrency", unbounded), result.requests());
    load.insert({{"concurrency", exact_number(clients)},
                 {"measured_output_tokens_per_s", result.text("output_throughput")}});
  }
  return load;
}

std::string engine_of(const SavedResult& result) {
  const std::string name = lower_case(result.text("framework backend"));
  if (name.starts_with("trt") || name.starts_with("tensorrt")) return "trtllm";
  for (const std::string_view engine : engine_names) {
    if (name.starts_with(engine)) return std::string(engine);
  }
  return "";
}

/// From the arguments of SGLang's server, which by then has dealt its token budget to its ranks.
BenchmarkRun::Values sglang_settings(const SavedResult& server) {
  if (server.text("tp_size").empty()) return {};
  launch::Options options;
  for (std::size_t i = 0; i < server.row.cells.size(); ++i)
    options.add(server.table.columns[i].name, server.row.cells[i]);
  BenchmarkRun::Values settings = launch::sglang_basics(options);
  settings["max_batch_tokens"] = server.positive("chunked_prefill_size");
  return settings;
}

BenchmarkRun run_of(const SavedResult& result, const SavedResult& server) {
  BenchmarkRun run{.line = result.row.line,
                   .load = load_of(result),
                   .server = sglang_settings(server),
                   .checkpoint = result.text("model_id").empty() ? server.text("model_path")
                                                                 : result.text("model_id"),
                   .accepted_length = result.number_or("accept_length", 0)};
  run.server["engine"] = engine_of(result);
  run.quantization_hints = {result.text("quantization precision"), run.checkpoint,
                            server.text("quantization"), result.text("tokenizer_id")};
  if (const double drafts = result.number_or("spec_decode_num_drafts", 0); drafts > 0) {
    run.server["speculative_tokens"] =
        exact_number(std::round(result.count("spec_decode_draft_tokens") / drafts));
    run.accepted_length = 1 + result.count("spec_decode_accepted_tokens") / drafts;
  }
  return run;
}

void warn_of_mixed_stacks(const Table& results, const std::string& origin,
                          std::vector<std::string>& warnings) {
  for (const char* key : {"backend", "framework"}) {
    std::vector<std::string> values;
    for (const Table::Row& row : results.rows) {
      const std::string value = SavedResult{results, row}.text(key);
      if (!value.empty() && !index_of(values, value)) values.push_back(value);
    }
    if (values.size() < 2) continue;
    warnings.push_back(fmt::format("{} mixes the {}s {} in one profile; pick one with --only {}={}",
                                   origin, key, join(values, " and "), key, values.front()));
  }
}

}  // namespace

BenchmarkRuns read_benchmark_results(const Table& results, const std::string& origin) {
  BenchmarkRuns found;
  for_each_row(results, origin, [&](const Table::Row& row) {
    const SavedResult result{results, row};
    const std::string info = result.text("server_info");
    const Table arguments = parse_json_rows({"server_info", info.starts_with('{') ? info : "{}"});
    const SavedResult server{arguments, arguments.rows.at(0)};
    if (const std::string why = why_not_modelled(result, server); !why.empty()) {
      found.warnings.push_back(fmt::format("{}:{}: left out, because {}", origin, row.line, why));
    } else {
      found.runs.push_back(run_of(result, server));
    }
  });
  warn_of_mixed_stacks(results, origin, found.warnings);
  return found;
}

}  // namespace isopleth::serving
