#include "models/llm/checkpoint_name.hpp"

#include <array>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/readers/json_file.hpp"

namespace isopleth {
namespace {

struct Marker {
  /// How a word of the name may start.
  std::string_view starts;
  std::optional<WeightFormat> format;
};

// The first row that matches counts, so "GPTQ-Int8" is not taken for GPTQ's usual four bits.
const auto markers = std::to_array<Marker>({
    {"gguf bnb bitsandbytes nf4 exl2 exl3 mlx int2 int3 int8 2bit 3bit 8bit w8a16", std::nullopt},
    {"nvfp4", WeightFormat::nvfp4},
    {"mxfp4", WeightFormat::mxfp4},
    {"mxfp8", WeightFormat::mxfp8},
    {"fp4", WeightFormat::nvfp4},
    {"int4 4bit w4a16 w4a8 w4afp8 awq gptq", WeightFormat::int4},
    {"fp8", WeightFormat::fp8},
    {"w8a8 w4a4 quantiz quantis compressed modelopt autoround hqq aqlm qat torchao quark",
     std::nullopt},
});

/// In lower case. Hugging Face's cache writes "--" for a slash.
std::vector<std::string> folders_of(const std::string& path) {
  std::string plain = lower_case(path);
  for (std::size_t i = plain.find("--"); i != std::string::npos; i = plain.find("--", i))
    plain[i] = plain[i + 1] = '/';
  return split(plain, "/");
}

std::vector<KnownCheckpoint> read_known_checkpoints() {
  std::vector<KnownCheckpoint> all;
  const nlohmann::json table = parse_json({"checkpoints", checkpoint_tables().files.front().text});
  for (const auto& [llm, rows] : table.items()) {
    for (const nlohmann::json& row : rows) {
      const std::vector<std::string> words = split(row.get<std::string>());
      all.push_back({.llm = llm,
                     .name = words.front(),
                     .format = weight_format_names.find(words.size() > 1 ? words[1] : ""),
                     .scaling = fp8_scaling_names.find(words.size() > 2 ? words[2] : ""),
                     .fp8_cache = words.back() == "kv"});
    }
  }
  return all;
}

}  // namespace

const std::vector<KnownCheckpoint>& known_checkpoints() {
  static const std::vector<KnownCheckpoint> all = read_known_checkpoints();
  return all;
}

const KnownCheckpoint* known_checkpoint(const std::string& name_or_path) {
  const std::vector<std::string> folders = folders_of(name_or_path);
  for (const KnownCheckpoint& known : known_checkpoints()) {
    if (index_of(folders, folders_of(known.name).back())) return &known;
  }
  return nullptr;
}

std::optional<std::string> find_builtin_llm_like(const std::string& checkpoint) {
  if (const KnownCheckpoint* known = known_checkpoint(checkpoint)) return known->llm;
  for (const std::string& folder : folders_of(checkpoint)) {
    for (const BuiltinFile& file : builtin_llms().files) {
      for (const char* maker : {"", "meta-", "nvidia-"}) {
        if ((folder + "-").starts_with(fmt::format("{}{}-", maker, file.name)))
          return std::string(file.name);
      }
    }
  }
  return std::nullopt;
}

std::string builtin_llm_like(const std::string& checkpoint) {
  if (const std::optional<std::string> found = find_builtin_llm_like(checkpoint)) return *found;
  throw InputError("\"{}\" is not clearly a built-in LLM; give llm=NAME or llm=config.json",
                   checkpoint);
}

std::optional<NamedQuantization> quantization_named_in(const std::string& name) {
  const std::vector<std::string> words = split(lower_case(name), "/-_.: ");
  for (const auto& [starts, format] : markers) {
    for (const std::string& start : split(starts)) {
      const auto word = std::ranges::find_if(
          words, [&](const std::string& one) { return one.starts_with(start); });
      if (word != words.end()) return NamedQuantization{*word, format};
    }
  }
  return std::nullopt;
}

std::optional<WeightFormat> weight_format_named_in(const std::vector<std::string>& names,
                                                   std::optional<WeightFormat> stated) {
  std::string doubt;
  for (const std::string& name : names) {
    const std::optional<NamedQuantization> named = quantization_named_in(name);
    if (!named) continue;
    if (named->format && !stated) return named->format;
    if (stated && bits_of(*stated) < 16) return std::nullopt;
    if (doubt.empty()) doubt = fmt::format(R"("{}" is quantised, by its "{}")", name, named->word);
  }
  if (doubt.empty()) return std::nullopt;
  throw InputError(
      "{}; give the weight_dtype that it was served in, or the nearest of fewer than 16 bits",
      doubt);
}

}  // namespace isopleth
