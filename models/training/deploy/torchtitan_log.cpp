#include "models/training/deploy/torchtitan_log.hpp"

#include <array>
#include <utility>

#include "models/core/text.hpp"
#include "models/readers/log_lines.hpp"

namespace isopleth::training {
namespace {

using TitanValues = std::map<std::string, std::string>;

/// For each GPU. Early releases called tokens words.
std::optional<double> tokens_per_second(const LogLine& line) {
  if (!line.number_after("step:") || !line.has("loss:") || line.has("validate step"))
    return std::nullopt;
  const char* name = line.has("wps:") ? "wps:" : "tps:";
  // A line that ends in the number may have been cut short when the job was killed.
  return line.after(name).find(' ') == std::string_view::npos ? std::nullopt
                                                              : line.number_after(name);
}

/// "with ['dp_shard', 'tp'], [4, 2]", or "with parallelism: pp=1, dp_replicate=1, dp_shard=4, ...".
std::map<std::string, double> mesh_sizes(const LogLine& line) {
  std::vector<std::string> names;
  std::vector<double> sizes;
  for (const std::string& word : split(line.after("device mesh with"), " []',=")) {
    if (const std::optional<double> size = parse_number(word)) {
      sizes.push_back(*size);
    } else if (word != "parallelism:") {
      names.push_back(word);
    }
  }
  std::map<std::string, double> mesh;
  for (std::size_t i = 0; i < std::min(names.size(), sizes.size()); ++i) mesh[names[i]] = sizes[i];
  return mesh;
}

void read_mesh(const LogLine& line, TitanValues& values) {
  const std::map<std::string, double> mesh = mesh_sizes(line);
  const auto size = [&](const char* name) { return mesh.contains(name) ? mesh.at(name) : 1; };
  const auto set = [&](const char* name, double degree) { values[name] = exact_number(degree); };
  set("data_parallel_shard_degree",
      size("dp") * size("dp_shard") * size("dp_shard_mod_ep") * size("dp_shard_in_ep"));
  set("data_parallel_replicate_degree", size("dp_replicate"));
  set("context_parallel_degree", size("cp"));
  set("tensor_parallel_degree", size("tp"));
  set("pipeline_parallel_degree", size("pp"));
  // Some releases show experts' ranks only as those that they borrow.
  set("expert_parallel_degree",
      mesh.contains("dp_shard_mod_ep") ? size("dp_shard_in_ep") * size("cp") : size("ep"));
  if (mesh.contains("etp")) set("expert_tensor_parallel_degree", size("etp"));
}

/// "Building llama3 8B with ModelArgs(dim=4096, ...)". Some releases leave out the space before
/// "with", and print JSON on the lines that follow.
void read_model(const LogLine& line, TitanValues& values) {
  const std::vector<std::string> words = split(line.after("Building "), " (),");
  const bool is_json = line.text.ends_with("with {");
  if (words.size() < 2 || (words.size() > 2 && !is_json && !line.has("Args("))) return;
  values["name"] = words[0];
  values["flavor"] = words[1].substr(0, words[1].rfind("with"));
  for (const std::string& word : words) {
    if (const std::vector<std::string> sides = split(word, "="); sides.size() == 2)
      values.emplace(sides[0], sides[1]);
  }
}

/// A line of the model's arguments, or of the job's config where that was printed.
void read_json_line(const LogLine& line, TitanValues& values) {
  static const std::vector<std::string> keys = split(
      "dim n_layers n_heads n_kv_heads head_dim hidden_dim vocab_size multiple_of "
      "ffn_dim_multiplier "
      "enable_weight_tying moe_enabled moe_inter_dim num_experts top_k selective_ac_option "
      "fsdp_reshard_after_forward");
  for (const std::string& key : keys) {
    const std::vector<std::string> value = split(line.word_after('"' + key + "\":"), "\",");
    if (!value.empty()) values[key] = value.front();
  }
}

void read_batch(const LogLine& line, TitanValues& values) {
  const auto take = [&](const char* name, std::optional<double> number) {
    if (number) values[name] = exact_number(*number);
  };
  take("local_batch_size", line.number_after("local batch size"));
  take("global_batch_size", line.number_after("global batch size"));
  take("seq_len", line.number_after("sequence length"));
  take("num_tokens_per_dp_rank", line.number_after("is initialized with"));
  take("num_tokens_per_train_step", line.number_after("tokens per DP rank,"));
  take("max_context_length", line.number_after("maximum context length"));
}

void read_setting(const LogLine& line, TitanValues& values) {
  struct Sign {
    const char* words;
    const char* name;
    const char* value;
  };
  constexpr auto signs = std::to_array<Sign>({
      {"Compiling each TransformerBlock", "compile", "true"},
      {"Async Tensor Parallelism", "enable_async_tensor_parallel", "true"},
      {"Async TP is enabled", "enable_async_tensor_parallel", "true"},
      {"Applied CPU Offloading", "enable_cpu_offload", "true"},
      {"Swapped to Float8Linear", "converter", "Float8Linear"},
      {"Swapped to MXLinear", "converter", "MXLinear"},
      {"layers to MXFP8Linear", "converter", "MXFP8Linear"},
      {"layers to NVFP4Linear", "converter", "NVFP4Linear"},
  });
  for (const Sign& sign : signs) {
    if (line.has(sign.words)) values[sign.name] = sign.value;
  }
  if (line.has("device mesh with")) {
    read_mesh(line, values);
  } else if (line.has("Building ")) {
    read_model(line, values);
  } else if (line.has("Trainer is initialized with") || line.has("Training starts at step")) {
    read_batch(line, values);
  } else if (line.has("Applied ") && line.has(" activation checkpointing")) {
    values["mode"] = line.word_after("Applied ");
  } else if (line.has("Using pipeline schedule")) {
    values["pipeline_parallel_schedule"] = line.word_after("Using pipeline schedule");
    if (line.has(" microbatches")) values["num_pp_microbatches"] = line.word_after(" with ");
    values["pipeline_stages"] = line.word_after("microbatches and ");
  } else if (const auto rank = line.number_after("LoRA training active with rank=")) {
    values["lora_rank"] = exact_number(*rank);
  } else if (line.has("\":")) {
    read_json_line(line, values);
  }
}

/// The steps that the line's work slowed. It is done after the last report so far.
std::vector<double> steps_disturbed(const LogLine& line, double last_step) {
  if (line.has("Dumping ") && line.has(" at step")) {
    const double step = line.number_after(" at step").value_or(last_step);
    return {step, step + 1};
  }
  if (line.has("Saving the checkpoint") || line.has("Staging the checkpoint") ||
      line.has("validate step"))
    return {last_step + 1};
  return {};
}

}  // namespace

bool is_torchtitan_log(const InputFile& file) {
  return std::ranges::any_of(log_lines(file), [](const LogLine& line) {
    return tokens_per_second(line) || line.has("Training starts at step");
  });
}

std::vector<LoggedJob> parse_torchtitan_log(const InputFile& file) {
  std::vector<LoggedJob> jobs;
  LoggedJob job{.times_are_per_token = true};
  std::vector<double> disturbed;
  const auto begin = [&](LoggedJob next) {
    for (const double step : std::exchange(disturbed, {})) job.disturb(step);
    jobs.push_back(std::exchange(job, std::move(next)));
  };
  for (const LogLine& line : log_lines(file)) {
    if (!job.reports.empty() && (line.has("Starting job:") || line.has("device mesh with")))
      begin({.times_are_per_token = true});
    if (!job.reports.empty() && line.has("Training starts at step"))
      begin({.arguments = job.arguments, .device = job.device, .times_are_per_token = true});

    if (const double rate = tokens_per_second(line).value_or(0); rate > 0) {
      job.report(line.number_after("step:").value_or(0), line.number, 1 / rate);
    } else if (line.has(" capacity: ")) {
      const std::string_view device = line.after(" capacity: ");
      job.device = device.substr(0, std::min(device.find(" with "), device.find(" (")));
    } else {
      read_setting(line, job.arguments.values);
      std::ranges::copy(steps_disturbed(line, job.last_step()), std::back_inserter(disturbed));
    }
  }
  begin({});
  return jobs;
}

}  // namespace isopleth::training
