#include "models/training/deploy/megatron_llm_match.hpp"

#include <cmath>
#include <tuple>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/llm/hf_config.hpp"
#include "models/training/deploy/megatron_arguments.hpp"
#include "models/training/deploy/megatron_llm.hpp"
#include "models/training/deploy/size_values.hpp"

namespace isopleth::training {
namespace {

/// The marks of a Python list such as "([0]*3+[1]*58)", as "000111...".
std::string marks_in_list(std::string_view list) {
  // For each open bracket, what it holds, and where its last piece starts.
  std::vector<std::pair<std::string, std::size_t>> open(1);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '(' || list[i] == '[') {
      open.emplace_back();
    } else if ((list[i] == ')' || list[i] == ']') && open.size() > 1) {
      const std::string piece = std::move(open.back().first);
      open.pop_back();
      open.back().second = open.back().first.size();
      open.back().first += piece;
    } else if (list[i] == '*') {
      const std::size_t end = std::min(list.find_first_not_of("0123456789 ", i + 1), list.size());
      auto& [marks, last] = open.back();
      const std::string piece = marks.substr(last);
      const double times = parse_number(trim(list.substr(i + 1, end - i - 1))).value_or(0);
      marks.resize(last);
      for (Count n = 0; !piece.empty() && real(n) < times && std::ssize(marks) <= most_layers; ++n)
        marks += piece;
      i = end - 1;
    } else if (list[i] == '0' || list[i] == '1') {
      open.back().first += list[i];
    }
    if (std::ssize(open.back().first) > most_layers) return "";
  }
  return open.front().first;
}

/// A number n in place of a list marks the first of every n layers, or else all but the last.
std::string layer_marks(const NamedArguments& arguments, const char* name, bool marks_first) {
  if (arguments.mentions(name, "[")) return marks_in_list(arguments.text(name));
  const double every = arguments.number_or(name, 0);
  const double layers = std::min(arguments.number_or("num_layers", 0), real(most_layers));
  std::string marks;
  for (Count i = 0; real(i) < layers; ++i) {
    const bool is_nth = std::fmod(real(marks_first ? i : i + 1), every) == 0;
    marks += every < 1 || is_nth == marks_first ? '1' : '0';
  }
  return marks;
}

/// What sizes cannot change in an LLM, by flag, with Megatron-LM's defaults.
PlanValues structure_of(const NamedArguments& arguments) {
  PlanValues structure;
  const auto take = [&](std::string_view defaults) {
    for (const auto& [name, fallback] : values_in(defaults))
      structure[name] = arguments.has(name) ? arguments.text(name) : fallback;
  };
  take("multi_latent_attention= attention_output_gate= experimental_attention_variant=");
  if (arguments.is_on("multi_latent_attention"))
    take("q_lora_rank= kv_lora_rank=32 qk_head_dim=128 qk_pos_emb_head_dim=64 v_head_dim=128");
  if (arguments.mentions("experimental_attention_variant", "dsa"))
    take("dsa_indexer_n_heads= dsa_indexer_head_dim= dsa_indexer_topk=");
  if (arguments.mentions("experimental_attention_variant", "gated_delta_net")) {
    take(
        "linear_num_key_heads=16 linear_key_head_dim=128 linear_num_value_heads=32 "
        "linear_value_head_dim=128 linear_conv_kernel_dim=4");
    structure["linear_attention_freq"] = layer_marks(arguments, "linear_attention_freq", false);
  }
  if (arguments.has("window_size")) {
    // Scripts differ in whether they count a query's own key.
    const double keys =
        parse_number(split(arguments.text("window_size") + ",0", "(), ").front()).value_or(0);
    structure["window_size"] = exact_number(std::ceil(keys / 2));
    structure["window_attn_skip_freq"] = layer_marks(arguments, "window_attn_skip_freq", false);
  }
  if (arguments.has("num_experts")) {
    take("moe_shared_expert_intermediate_size= moe_latent_size=");
    structure["moe_layer_freq"] = layer_marks(arguments, "moe_layer_freq", true);
  }
  return structure;
}

std::vector<std::string> differences(PlanValues one, PlanValues other) {
  for (const auto& entry : other) one.try_emplace(entry.first);
  std::vector<std::string> names;
  for (const auto& [name, value] : one) {
    if (other[name] != value) names.push_back(name);
  }
  return names;
}

struct LlmMatch {
  /// Empty for a plain transformer.
  std::string name;
  /// Those that are not its own.
  PlanValues sizes{};
  bool has_same_widths = false;
  /// In its structure, and in biases and norms, which hardly count.
  std::vector<std::string> large{};
  std::size_t small = 0;

  [[nodiscard]] auto distance() const {
    return std::tuple(large.size(), !has_same_widths, !name.empty(), small, sizes.size(), name);
  }
};

/// Nothing where these sizes make no such LLM, or none that Megatron-LM can define.
std::optional<LlmMatch> match_with(const std::string& name, const Llm& base, PlanValues sizes,
                                   const NamedArguments& arguments) {
  const PlanValues own = name.empty() ? PlanValues{} : values_of(sizes_of(base));
  const auto is_own = [&](const PlanValues::value_type& size) {
    return own.contains(size.first) && own.at(size.first) == size.second;
  };
  const auto has_own = [&](const char* size) { return is_own({size, sizes[size]}); };
  const bool has_experts = sizes.contains("experts");
  if (sizes_of(base).experts > 0 && !has_experts) return std::nullopt;
  Flags flags;
  try {
    const std::optional<Llm> llm = reshape(base, sizes_in(sizes));
    if (!llm) return std::nullopt;
    if (!sizes_of(*llm).ffn) sizes.erase("ffn");
    add_megatron_llm(*llm, flags);
  } catch (const InputError&) {
    return std::nullopt;
  }
  const NamedArguments its = flags.arguments();
  LlmMatch match{.name = name, .large = differences(structure_of(its), structure_of(arguments))};
  for (const char* flag : {"qk_layernorm", "disable_bias_linear", "add_qkv_bias", "normalization"})
    match.small += its.has(flag) != arguments.has(flag) ? 1 : 0;
  // Other sizes follow from these two unless they are given.
  if (has_own("hidden") && has_own("heads")) {
    match.has_same_widths = has_own(has_experts ? "expert_ffn" : "ffn");
    std::erase_if(sizes, is_own);
  }
  match.sizes = std::move(sizes);
  return match;
}

std::optional<LlmMatch> nearest_llm(const PlanValues& sizes, const NamedArguments& arguments,
                                    const JobReading& reading) {
  InputFiles files = reading.request.settings.files();
  const auto match_named = [&](const std::string& name) {
    return match_with(name, load_llm(name, {}, files), sizes, arguments);
  };
  if (reading.request.gives("llm")) return match_named(reading.given("llm"));
  if (reading.carried.contains("llm")) {
    std::optional<LlmMatch> carried = match_named(reading.carried.at("llm"));
    if (carried && carried->large.empty()) return carried;
  }
  const LlmSizes counts = sizes_in(sizes);
  const Count heads = counts.heads.value_or(1);
  std::optional<LlmMatch> nearest = match_with(
      "", plain_transformer(counts.layers.value_or(1), counts.hidden.value_or(heads), heads, 1),
      sizes, arguments);
  // `launch` names the LLM in its comment unless the plan had none.
  if (nearest && nearest->large.empty() && !reading.carried.empty()) return nearest;
  for (const BuiltinFile& file : builtin_llms().files) {
    std::optional<LlmMatch> match = match_named(std::string(file.name));
    if (match && (!nearest || match->distance() < nearest->distance())) nearest = std::move(match);
  }
  return nearest;
}

}  // namespace

void match_megatron_llm(const NamedArguments& arguments, const JobReading& reading,
                        FrameworkPlan& plan) {
  PlanValues sizes = megatron_sizes(arguments);
  for (const auto& size : sizes) plan.values.erase(size.first);
  if (arguments.has("hybrid_layer_pattern hybrid_override_pattern is_hybrid_model")) return;
  std::erase_if(sizes, [&](const auto& size) {
    return size.second.empty() || (arguments.is_on("multi_latent_attention") &&
                                   (size.first == "kv_heads" || size.first == "head_dim"));
  });
  std::ignore = sizes_in(sizes);
  plan.open.erase("llm");
  const std::optional<LlmMatch> match = nearest_llm(sizes, arguments, reading);
  const std::string given = reading.given("llm");
  if (!given.empty() && (!match ||
                         (!match->has_same_widths && reading.carried.contains("llm") &&
                          reading.carried.at("llm") != given) ||
                         (match->sizes.contains("hidden") && reading.carried.empty()))) {
    return reading.warn_if(true, "describes another LLM, but the llm that you gave is used");
  }
  if (!match) throw InputError("the sizes of its LLM contradict each other");
  const std::string unlike = join(match->large, ", ");
  if (!unlike.empty()) plan.open["llm"] = "no built-in LLM has its " + unlike;
  reading.warn_if(!unlike.empty() && !given.empty(),
                  "differs from the llm that you gave in " + unlike);
  plan.values["llm"] = match->name;
  plan.values.insert(match->sizes.begin(), match->sizes.end());
  if (sizes.contains("vocab") || !given.empty() || reading.request.gives("vocab")) return;
  if (match->has_same_widths) {
    reading.warn_if(true, fmt::format("leaves the vocabulary to its tokenizer; that of {} is taken",
                                      match->name));
  } else {
    plan.open["vocab"] = "it leaves the vocabulary to its tokenizer";
  }
}

}  // namespace isopleth::training
