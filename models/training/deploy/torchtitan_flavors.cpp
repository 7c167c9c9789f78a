#include "models/training/deploy/torchtitan_flavors.hpp"

#include <array>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/training/cost/framework.hpp"
#include "models/training/deploy/size_values.hpp"

namespace isopleth::training {
namespace {

/// Of those for one LLM, the usual one is first.
constexpr auto torchtitan_flavors = std::to_array<TorchtitanFlavor>({
    {"llama3", "8B", "llama-3.1-8b"},
    {"llama3", "8B_flex", "llama-3.1-8b"},
    {"llama3", "8B_varlen", "llama-3.1-8b"},
    {"llama3", "70B", "llama-3.1-70b"},
    {"llama3", "405B", "llama-3.1-405b"},
    {"llama3", "debugmodel", "llama-3.1-8b",
     "layers=6 hidden=256 heads=16 kv_heads=16 head_dim=16 ffn=768 vocab=2048"},
    {"llama4", "17bx16e_irope", "llama-4-scout"},
    {"llama4", "17bx16e", "llama-4-scout"},
    {"llama4", "17bx128e_irope", "llama-4-maverick"},
    {"llama4", "17bx128e", "llama-4-maverick"},
    {"qwen3", "0.6B", "qwen3-8b",
     "layers=28 hidden=1024 heads=16 head_dim=128 ffn=3072 tied_embeddings=true"},
    {"qwen3", "1.7B", "qwen3-8b", "layers=28 hidden=2048 heads=16 ffn=6144 tied_embeddings=true"},
    {"qwen3", "4B", "qwen3-8b", "hidden=2560 head_dim=128 ffn=9728 tied_embeddings=true"},
    {"qwen3", "8B", "qwen3-8b"},
    {"qwen3", "14B", "qwen3-8b", "layers=40 hidden=5120 heads=40 ffn=17408"},
    {"qwen3", "32B", "qwen3-32b"},
    {"qwen3", "30B-A3B", "qwen3-30b-a3b"},
    {"qwen3", "235B-A22B", "qwen3-235b-a22b"},
    {"deepseek_v3", "16B", "",
     "layers=27 hidden=2048 heads=16 ffn=10944 vocab=102400 experts=64 experts_per_token=6 "
     "expert_ffn=1408"},
    {"deepseek_v3", "236B", "",
     "layers=60 hidden=5120 heads=128 ffn=12288 vocab=102400 experts=160 experts_per_token=6 "
     "expert_ffn=1536"},
    {"deepseek_v3", "671B", "deepseek-v3"},
    {"gpt_oss", "20b", "gpt-oss-20b"},
    {"gpt_oss", "120b", "gpt-oss-120b"},
});

bool is_flavor_of(const TorchtitanFlavor& flavor, const Llm& llm) {
  const PlanValues sizes = values_in(flavor.sizes);
  if (flavor.llm.empty()) return std::ranges::includes(values_of(sizes_of(llm)), sizes);
  InputFiles files;
  const std::optional<Llm> defined =
      reshape(load_llm(std::string(flavor.llm), {}, files), sizes_in(sizes));
  return defined && defined->layers == llm.layers &&
         values_of(sizes_of(*defined)) == values_of(sizes_of(llm));
}

}  // namespace

const TorchtitanModel& torchtitan_model_of(const Llm& llm) {
  static constexpr TorchtitanModel llama3{.name = "llama3"};
  static constexpr TorchtitanModel qwen3{.name = "qwen3", .has_pipeline = false};
  static constexpr TorchtitanModel llama4{
      .name = "llama4", .has_context = false, .has_deepep = true, .masks_documents = true};
  static constexpr TorchtitanModel deepseek{.name = "deepseek_v3",
                                            .has_context = false,
                                            .has_float8_tp = false,
                                            .has_deepep = true,
                                            .masks_documents = true};
  static constexpr TorchtitanModel gpt_oss{
      .name = "gpt_oss", .has_pipeline = false, .has_context = false, .compiles = false};
  static constexpr TorchtitanModel other{.name = ""};
  const std::string_view family = llm.family;
  if (family == "llama" || family == "transformer") return llama3;
  if (family == "qwen3" || family == "qwen3_moe") return qwen3;
  if (family.starts_with("llama4")) return llama4;
  if (family == "deepseek_v2" || family == "deepseek_v3") return deepseek;
  return family == "gpt_oss" ? gpt_oss : other;
}

const TorchtitanFlavor* find_flavor(std::string_view model, std::string_view name) {
  const auto* const found = std::ranges::find_if(torchtitan_flavors, [&](const auto& flavor) {
    return flavor.model == model && lower_case(flavor.name) == lower_case(name);
  });
  return found != torchtitan_flavors.end() ? found : nullptr;
}

const TorchtitanFlavor& flavor_of(const Llm& llm) {
  const std::string_view model = torchtitan_model_of(llm).name;
  std::vector<std::string> names;
  for (const TorchtitanFlavor& flavor : torchtitan_flavors) {
    if (flavor.model == model && is_flavor_of(flavor, llm)) return flavor;
    if (flavor.model == model) names.emplace_back(flavor.name);
  }
  const std::string_view release = framework_releases.of(Framework::torchtitan);
  if (model.empty()) {
    throw InputError(
        "torchtitan {} has no model for this llm, of the family {}; it has llama3, llama4, qwen3, "
        "deepseek_v3 and gpt_oss",
        release, llm.family);
  }
  throw InputError("torchtitan {} has no flavor of {} with the sizes of this llm; it has {}",
                   release, model, join(names, ", "));
}

}  // namespace isopleth::training
