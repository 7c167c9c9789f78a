#include "models/training/deploy/torchtitan_flavors.hpp"

#include <array>

namespace isopleth::training {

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

std::span<const TorchtitanFlavor> torchtitan_flavors() {
  static constexpr auto flavors = std::to_array<TorchtitanFlavor>({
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
  return flavors;
}

}  // namespace isopleth::training
