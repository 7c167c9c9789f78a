#include "models/llm/checkpoint_name.hpp"

#include <array>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"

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

}  // namespace

std::string builtin_llm_like(const std::string& checkpoint) {
  for (const std::string& folder : split(lower_case(checkpoint), "/")) {
    for (const BuiltinFile& file : builtin_llms().files) {
      for (const char* maker : {"", "meta-", "nvidia-"}) {
        if ((folder + "-").starts_with(fmt::format("{}{}-", maker, file.name)))
          return std::string(file.name);
      }
    }
  }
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

}  // namespace isopleth
