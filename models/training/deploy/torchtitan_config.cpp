#include "models/training/deploy/torchtitan_config.hpp"

#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/readers/decode.hpp"
#include "models/readers/toml_file.hpp"
#include "models/training/deploy/size_values.hpp"
#include "models/training/deploy/torchtitan_arguments.hpp"
#include "models/training/deploy/torchtitan_flavors.hpp"
#include "models/training/deploy/torchtitan_stages.hpp"

namespace isopleth::training {
namespace {

/// As for Megatron-LM. Settings that are off or empty are harmless too.
constexpr std::string_view harmless_in_torchtitan =
    "^job. ^profiling. ^metrics. ^lr_scheduler. ^checkpoint. ^validation. ^comm. ^optimizer.name "
    "^optimizer.lr ^optimizer.eps ^optimizer.beta weight_decay hf_assets tokenizer ^dataset "
    "dataloader max_norm ^gc_ seed$ fqns float8_all_gather precompute_float8 print_ ^selective_ac "
    "^pipeline_parallel_ ^expert_ ^steps compile.components ^local_rank";

// NOLINTBEGIN(misc-no-recursion): the parser limits how deeply TOML nests.
/// Lists are joined by commas, and lists of lists by bars.
std::string setting_text(const toml::node& node, const std::string& name) {
  if (!node.is_array()) return scalar_text(node, name);
  std::vector<std::string> parts;
  for (const toml::node& element : *node.as_array()) parts.push_back(setting_text(element, name));
  return join(parts, node.as_array()->is_homogeneous(toml::node_type::array) ? "|" : ",");
}

void add_settings(const toml::node& table, const std::string& prefix, PlanValues& values) {
  for (const auto& [key, node] : entries_of(table, "a config")) {
    if (node->is_table()) {
      add_settings(*node, prefix + key + ".", values);
    } else {
      values.try_emplace(prefix + key, setting_text(*node, key));
    }
  }
}
// NOLINTEND(misc-no-recursion)

/// A here-document, or a file beside the script or in the working folder.
void add_named_config(JobCommand& command, const JobReading& reading) {
  const auto named = command.arguments.values.find("job.config_file");
  if (named == command.arguments.values.end()) return;
  const std::string name = named->second;
  if (command.documents.contains(name))
    return add_torchtitan_config({"its here-document", command.documents.at(name).text}, command);
  const std::filesystem::path beside = std::filesystem::path(reading.file.origin).parent_path() /
                                       command.arguments.text("job.config_file");
  InputFiles files;
  std::error_code ignored;
  add_torchtitan_config(
      files.read(std::filesystem::exists(beside, ignored) ? beside : std::filesystem::path(name)),
      command);
}

/// tyro turns a switch off as `--section.no-name`.
void read_negations(NamedArguments& arguments) {
  for (const auto& [name, value] : PlanValues(arguments.values)) {
    const std::size_t no = name.find(".no_");
    if (no == std::string::npos) continue;
    arguments.values.erase(name);
    arguments.values[std::string(name).erase(no + 1, 3)] = "false";
  }
}

/// Under the names and with the defaults that `plan_of_torchtitan` takes.
NamedArguments by_last_names(const NamedArguments& dotted) {
  NamedArguments arguments;
  const PlanValues renamed = values_in(
      "compile.enable=compile converters=converter batch_size=local_batch_size "
      "pipeline_parallel_microbatches=num_pp_microbatches");
  for (const auto& [whole, value] : dotted.values) {
    std::string name = whole;
    for (const std::string_view section :
         {"model.", "training.", "parallelism.", "activation_checkpoint.", "experimental."}) {
      if (whole.starts_with(section)) name.erase(0, section.size());
    }
    if (renamed.contains(name)) name = renamed.at(name);
    if (!value.empty() && lower_case(value) != "false") arguments.values[name] = value;
    if (dotted.unresolved.contains(whole) && !value.empty()) arguments.unresolved.insert(name);
  }
  if (arguments.values.contains("module") || arguments.values.contains("config")) {
    throw InputError(
        "its --config names a Python function, as torchtitan has it after {}, and that cannot be "
        "read; give the plan as name=value",
        framework_releases.of(Framework::torchtitan));
  }
  const PlanValues usual = values_in(
      "dtype=float32 mixed_precision_param=bfloat16 mixed_precision_reduce=float32 "
      "optimizer.implementation=fused compile.backend=inductor "
      "context_parallel_rotate_method=allgather context_parallel_load_balancer=headtail "
      "quantize.linear.float8.recipe_name=tensorwise quantize.linear.mx.recipe_name=mxfp8_cublas");
  std::erase_if(arguments.values, [&](const auto& one) {
    return usual.contains(one.first) && usual.at(one.first) == one.second;
  });
  arguments.values.merge(values_in(
      "name=llama3 flavor=debugmodel local_batch_size=8 seq_len=2048 steps=10000 mode=selective "
      "selective_ac_option=2 expert_tensor_parallel_degree=1 pipeline_parallel_schedule=1F1B"));
  if (arguments.has("compile.components") && !arguments.mentions("compile.components", "model"))
    arguments.values.erase("compile");
  return arguments;
}

void settle_torchtitan_ranks(NamedArguments& arguments, double gpus, const JobReading& reading) {
  const auto set = [&](const char* name, double value) {
    arguments.values[name] = exact_number(value);
  };
  const double copies = arguments.number_or("data_parallel_replicate_degree", 1);
  double others = copies;
  for (const Synonym& degree : torchtitan_degrees) others *= arguments.number_or(degree.theirs, 1);
  double shards = arguments.number_or("data_parallel_shard_degree", -1);
  if (shards < 0 && std::isnan(gpus))
    throw InputError("it does not show how many GPUs it runs on, so give gpus_per_island=...");
  if (shards < 0) shards = gpus / others;
  if (shards != std::floor(shards) ||
      (!reading.request.gives("gpus_per_island") && !std::isnan(gpus) && shards * others != gpus))
    throw InputError("its degrees of parallelism do not multiply to its {} GPUs", gpus);
  set("data_parallel_shard_degree", shards);

  const double local = arguments.number_or("local_batch_size", no_value);
  if (arguments.number_or("global_batch_size", -1) < 0)
    set("global_batch_size", local * copies * shards);
  if (arguments.number_or("pipeline_parallel_degree", 1) <= 1) {
    arguments.values.erase("pipeline_parallel_schedule");
    return set("num_pp_microbatches", 1);
  }
  if (!arguments.has("num_pp_microbatches"))
    set("num_pp_microbatches", local / arguments.number_or("pipeline_parallel_microbatch_size", 1));
  reading.warn_if(arguments.number_or("global_batch_size", 0) > local * copies * shards,
                  "drains its pipeline after each local batch, which is taken to be once a step");
  reading.warn_if(arguments.has("pipeline_parallel_schedule_csv"),
                  "has a schedule of its own in a table, which is not read");
}

/// Gives its layers.
Count read_flavor(const NamedArguments& arguments, const JobReading& reading, FrameworkPlan& plan) {
  const std::string name = arguments.text("name");
  const std::string flavor_name = arguments.text("flavor");
  const TorchtitanFlavor* flavor = find_flavor(name, flavor_name);
  std::string& llm = plan.values["llm"];
  PlanValues sizes;
  if (reading.request.gives("llm")) {
    llm = reading.given("llm");
  } else if (flavor != nullptr && !flavor->llm.empty()) {
    llm = flavor->llm;
    sizes = values_in(flavor->sizes);
  } else if (llm.empty() && flavor != nullptr && reading.carried.contains("llm")) {
    llm = reading.carried.at("llm");
    sizes = values_in(flavor->sizes);
  } else if (llm.empty()) {
    throw InputError("no built-in LLM is its {} {}, so give llm=...", name, flavor_name);
  }
  // The LLM that `launch` was given may have had other sizes than the flavor.
  if (flavor != nullptr && reading.carried.contains("llm") && reading.carried.at("llm") == llm &&
      llm == flavor->llm)
    sizes = values_in(flavor->sizes);
  reading.warn_if(name == "llama4" && !flavor_name.ends_with("irope"),
                  "attends to whole sequences, but Llama 4's chunks are assumed");
  reading.warn_if((flavor_name.ends_with("_flex") || flavor_name.ends_with("_varlen")) &&
                      !reading.carried.contains("document_len") &&
                      !reading.request.gives("document_len"),
                  "masks documents from each other; give their length as document_len=...");
  for (const auto& [size, value] : sizes) plan.values[size] = value;
  if (reading.request.gives("layers")) sizes["layers"] = reading.given("layers");
  InputFiles files = reading.request.settings.files();
  return sizes_in(sizes).layers.value_or(std::ssize(load_llm(llm, {}, files).layers));
}

/// The layers of each chunk.
std::vector<double> chunks_of_config(const NamedArguments& arguments, Count layers) {
  const double pp = arguments.number_or("pipeline_parallel_degree", 1);
  if (pp <= 1) return {real(layers)};
  std::vector<double> chunks;
  if (arguments.has("module_fqns_per_model_part")) {
    chunks.push_back(0);
    const std::string parts = arguments.text("module_fqns_per_model_part");
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts[i] == '|') chunks.push_back(0);
      if (std::string_view(parts).substr(i).starts_with("layers.")) ++chunks.back();
    }
    return chunks;
  }
  const double embedding = arguments.number_or("pipeline_parallel_first_stage_less_layers", 1);
  const double head = arguments.number_or("pipeline_parallel_last_stage_less_layers", 1);
  const double places = real(layers) + embedding + head;
  const bool has_one_each = index_of(std::array{"1f1b", "gpipe"},
                                     lower_case(arguments.text("pipeline_parallel_schedule")))
                                .has_value();
  const double count =
      arguments.has("pipeline_parallel_layers_per_stage")
          ? std::ceil(places / arguments.number_or("pipeline_parallel_layers_per_stage", 1))
          : pp * (has_one_each ? 1 : 2);
  const bool can_be_dealt = count >= 1 && count <= places && places <= real(3 * most_layers) &&
                            std::fmod(count, pp) == 0 && std::min(embedding, head) >= 0;
  if (!can_be_dealt)
    throw InputError("its {} layers cannot be dealt to {} stages in this way", layers, pp);
  for (const Count size :
       torchtitan_chunks(layers, std::llround(count), std::llround(embedding), std::llround(head)))
    chunks.push_back(real(size));
  return chunks;
}

void read_chunks(const NamedArguments& arguments, Count layers, const JobReading& reading,
                 FrameworkPlan& plan) {
  const std::vector<double> chunks = chunks_of_config(arguments, layers);
  const double pp = arguments.number_or("pipeline_parallel_degree", 1);
  const bool is_merged = plan.values["schedule"] != "interleaved" && real(std::ssize(chunks)) > pp;
  const double count = is_merged ? pp : real(std::ssize(chunks));
  reading.warn_if(is_merged,
                  "has several chunks in a stage, but its schedule is modelled with one");
  plan.open.erase("vpp");
  plan.set_number("vpp", count / pp);
  if (!is_merged) plan.values["stage_split"] = split_text(chunks);
  if (plan.open.erase("recompute_layers") == 0 || reading.request.gives("recompute")) return;
  const double redone = real(layers) / count / arguments.number_or("selective_ac_option", 1);
  plan.values["recompute"] = "none";
  plan.set_number("recompute_layers", std::round(redone));
  reading.warn_if(redone != std::round(redone),
                  "recomputes unequal numbers of layers in its chunks; the mean is rounded");
}

}  // namespace

bool is_torchtitan_config(const InputFile& file) {
  if (lower_case(file.origin).ends_with(".toml")) return true;
  for (const std::string& line : split(decode_text(file), "\n")) {
    if (line.starts_with('#')) continue;
    return line.size() > 1 && line[0] == '[' &&
           std::isalpha(static_cast<unsigned char>(line[1])) != 0;
  }
  return false;
}

void add_torchtitan_config(const InputFile& config, JobCommand& command) {
  const toml::table table = parse_toml(config);
  if (!table["model"].is_table() && !table["parallelism"].is_table() &&
      !table["training"].is_table()) {
    throw InputError(
        "{} is no config of torchtitan: it has no [model], [training] or [parallelism]",
        config.origin);
  }
  add_settings(table, "", command.arguments.values);
}

FrameworkPlan read_torchtitan_command(JobCommand& command, const JobReading& reading) {
  read_negations(command.arguments);
  add_named_config(command, reading);
  NamedArguments& arguments = command.arguments = by_last_names(command.arguments);
  if (arguments.is_on("fault_tolerance.enable"))
    throw InputError("fault_tolerance trains on several islands, whose commands are not covered");
  for (const Synonym& degree : torchtitan_degrees) reading.resolve(arguments, degree);
  reading.resolve(arguments, {"seq_len", "seq_len"});
  settle_torchtitan_ranks(arguments, reading.gpus(command), reading);

  FrameworkPlan plan = plan_of_torchtitan(arguments);
  read_chunks(arguments, read_flavor(arguments, reading, plan), reading, plan);
  if (!reading.request.gives("tokens")) {
    plan.set_number("tokens", arguments.number_or("steps", no_value) *
                                  arguments.number_or("global_batch_size", no_value) *
                                  arguments.number_or("seq_len", no_value));
  }
  if (arguments.text("expert_parallel_comm_backend") == "deepep")
    plan.values["dispatcher"] = "deepep";
  if (arguments.is_on("debug.moe_force_load_balance")) plan.values["routing_skew"] = "0";
  if (plan.values["gpus_per_island"] == "1") plan.values.erase("sharding");
  reading.warn_of_rest(command, harmless_in_torchtitan);
  return plan;
}

}  // namespace isopleth::training
