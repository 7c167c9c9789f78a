#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "models/llm/hf_config.hpp"
#include "models/llm/reshape.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

using ::testing::HasSubstr;

Llm builtin(const char* name) {
  InputFiles files;
  return parse_hf_config(files.read(builtin_llms(), name));
}

Llm tiny(const std::string& fields) {
  const std::string text = R"({"model_type": "llama", "hidden_size": 8, "num_hidden_layers": 2,
      "num_attention_heads": 4, "intermediate_size": 16, "vocab_size": 10)" +
                           fields + "}";
  return parse_hf_config({"config.json", text});
}

TEST(Llm, Llama70BCountsItsGatedMlpAndGroupedQueries) {
  const LlmSummary summary = summarize_llm(builtin("llama-3.1-70b"));
  EXPECT_EQ(summary.parameters, 70'553'706'496);
  EXPECT_EQ(summary.kv_bytes_per_token, 80 * 2 * 8 * 128 * 2);
}

TEST(Llm, ExpertModelsMatchTheirPublishedSizes) {
  const LlmSummary deepseek = summarize_llm(builtin("deepseek-v3"));
  EXPECT_NEAR(deepseek.parameters, 671e9, 0.5e9);
  EXPECT_NEAR(deepseek.active_parameters, 37e9, 1e9);
  EXPECT_EQ(deepseek.kv_bytes_per_token, 61 * (512 + 64) * 2);
  EXPECT_NEAR(summarize_llm(builtin("mixtral-8x7b")).parameters, 46.7e9, 0.05e9);
  EXPECT_NEAR(summarize_llm(builtin("mixtral-8x7b")).active_parameters, 12.9e9, 0.05e9);
}

TEST(Llm, ANewModelOfAKnownFamilyIsReadByItsFields) {
  // Two tables and a norm, then for each layer four projections, three FFN matrices and two norms.
  EXPECT_EQ(summarize_llm(tiny("")).parameters, 2 * 80 + 8 + 2 * (4 * 64 + 3 * 128 + 2 * 8));
  EXPECT_EQ(summarize_llm(tiny(R"(, "num_key_value_heads": 1, "head_dim": 3)")).kv_bytes_per_token,
            2 * 2 * 3 * 2);
}

TEST(Llm, WhatIsNotUnderstoodIsRefused) {
  EXPECT_THAT(refusal([] { tiny(R"(, "model_type": "mixtral", "num_key_value_heads": 2)"); }),
              HasSubstr("num_experts is missing"));
  EXPECT_THAT(refusal([] { tiny(R"(, "layer_types": ["full_attention", "hyena"])"); }),
              HasSubstr("\"hyena\""));
  EXPECT_THAT(refusal([] { tiny(R"(, "layer_types": ["full_attention"])"); }),
              HasSubstr("describes 1 layers, but the model has 2"));
  EXPECT_THAT(refusal([] { tiny(R"(, "n_embd": 16)"); }),
              HasSubstr("say the same thing differently"));
  EXPECT_THAT(refusal([] { tiny(R"(, "is_encoder_decoder": true)"); }), HasSubstr("only decoders"));
  EXPECT_THAT(refusal([] { tiny(R"(, "hidden_size": [8])"); }),
              HasSubstr("hidden_size must be a number"));
  EXPECT_THAT(refusal([] { tiny(R"(, "vocab_size": null)"); }), HasSubstr("vocab_size is missing"));
  EXPECT_THAT(refusal([] { tiny(R"(, "num_key_value_heads": 3)"); }), HasSubstr("do not divide"));
  EXPECT_THAT(refusal([] { parse_hf_config({"c.json", "[1]"}); }), HasSubstr("no model_type"));
}

/// The same sizes under a type that no table knows.
Llm unseen(const std::string& fields) {
  return tiny(R"(, "model_type": "unseen", "hidden_act": "silu", "tie_word_embeddings": false)" +
              fields);
}

double parameters_added_by(const std::string& fields) {
  return summarize_llm(unseen(fields)).parameters - summarize_llm(unseen("")).parameters;
}

TEST(Llm, AnUnseenTypeIsReadByItsKeys) {
  EXPECT_TRUE(unseen("").layers == tiny("").layers);
  EXPECT_FALSE(unseen("").known_family);
  EXPECT_EQ(parameters_added_by(
                R"(, "rope_theta": 1e6, "route_scale": 2, "made_by": "a lab", "loop_count": 0)"),
            0);
  // Three more experts and a router, in the second layer alone.
  EXPECT_EQ(parameters_added_by(R"(, "moe_num_experts": 4, "moe_k": 2, "num_dense_layers": 1)"),
            3 * 3 * 128 + 8 * 4);
  EXPECT_EQ(parameters_added_by(R"(, "hidden_act": "relu2", "gated_mlp": false)"), -2 * 128);
}

TEST(Llm, AKeyThatMayChangeTheSizeIsRefusedByName) {
  for (const char* key : {"num_memory_slots", "ffn_dim_multiplier", "num_residual_streams",
                          "output_hidden_size", "engram_layer_ids"}) {
    const std::string field = fmt::format(R"(, "{}": 4)", key);
    EXPECT_THAT(refusal([&] { tiny(field); }), HasSubstr(key));
    EXPECT_THAT(refusal([&] { unseen(field); }), HasSubstr(key));
  }
  EXPECT_THAT(refusal([] { unseen(R"(, "cycles": 3)"); }), HasSubstr("cycles"));
  EXPECT_THAT(refusal([] { unseen(R"(, "attn_config": {"fold_heads": 2})"); }),
              HasSubstr("attn_config.fold_heads"));
}

TEST(Llm, WhatAnUnseenTypeLeavesOpenIsNotGuessed) {
  EXPECT_THAT(refusal([] { unseen(R"(, "hidden_act": "gelu")"); }), HasSubstr("gated_mlp"));
  EXPECT_THAT(refusal([] { unseen(R"(, "tie_word_embeddings": null)"); }),
              HasSubstr("tie_word_embeddings is missing"));
  EXPECT_THAT(refusal([] { unseen(R"(, "mamba_d_state": 16)"); }),
              HasSubstr("which layers mamba_d_state is for"));
  EXPECT_THAT(
      refusal([] { unseen(R"(, "num_experts": 4, "moe_k": 1, "moe_intermediate_size": 2)"); }),
      HasSubstr("which layers have experts"));
}

TEST(Llm, ANestedConfigTakesItsFamilysDefaultsAndSaysSo) {
  const Llm llm =
      parse_hf_config({"", R"({"model_type": "llava", "text_config": {"model_type": "llama"},
      "audio_config": {}, "vision_config": {"hidden_size": 8, "num_hidden_layers": 3, "intermediate_size": 16}})"});
  EXPECT_EQ(summarize_llm(llm).parameters, 6'738'415'616);  // Llama 2 7B.
  EXPECT_THAT(llm.assumed, ::testing::Contains("hidden_size = 4096"));
  EXPECT_EQ(llm.vision_parameters, 3 * (4 * 64 + 2 * 128) + 8 * (8 + 4096));
  EXPECT_THAT(llm.left_out, ::testing::ElementsAre("the audio tower"));
}

TEST(Llm, LayersMayDifferInTheirSizesAndShareACache) {
  const auto cached = [](const std::string& fields) {
    return summarize_llm(tiny(fields)).kv_bytes_per_token;
  };
  EXPECT_EQ(cached(R"(, "num_key_value_heads": [1, 4])"), (1 + 4) * 2 * 2 * 2);
  EXPECT_EQ(cached(R"(, "per_layer_config": {"01": {"head_dim": 6}})"), 4 * (2 + 6) * 2 * 2);
  EXPECT_EQ(cached(R"(, "num_kv_shared_layers": 1)"), 4 * 2 * 2 * 2);
  EXPECT_THAT(refusal([&] { cached(R"(, "intermediate_size": [16])"); }),
              HasSubstr("no number for layer 1"));
}

TEST(Llm, ASparseIndexerHasACacheOfItsOwn) {
  const LlmSummary sparse = summarize_llm(builtin("deepseek-v3.2"));
  EXPECT_EQ(sparse.kv_bytes_per_token, 61 * 576 * 2);
  EXPECT_EQ(sparse.index_bytes_per_token, 61 * 128 * 2);
  // 43 windows, 21 layers that keep an entry for 4 tokens and 20 that keep one for 128.
  const LlmSummary compressed = summarize_llm(builtin("deepseek-v4-flash"));
  EXPECT_EQ(compressed.kv_bytes_per_token, (43 * 512 + 21 * 128 + 20 * 4) * 2);
  EXPECT_EQ(compressed.index_bytes_per_token, 21 * 32 * 2);
}

TEST(Llm, DraftLayersStandApartFromTheLayers) {
  const Llm llm = builtin("deepseek-v3");
  ASSERT_EQ(llm.draft_layers.size(), 1);
  EXPECT_TRUE(llm.draft_layers[0] == (Layer{DraftInput{}, llm.layers[60][0], llm.layers[60][1]}));
  const Layer hybrid = builtin("nemotron-3-super").draft_layers.at(0);
  ASSERT_EQ(hybrid.size(), 3);
  EXPECT_TRUE(std::holds_alternative<GroupedAttention>(hybrid[1]) &&
              std::holds_alternative<ExpertFfn>(hybrid[2]));
}

RC_GTEST_PROP(Llm, EveryWayToPlaceExpertsGivesTheSameLayers, ()) {
  const auto flags =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::element(0, 1)));
  std::vector<std::string> names;
  std::vector<std::size_t> with;
  std::vector<std::size_t> without;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    names.emplace_back(flags[i] == 1 ? R"("sparse")" : R"("dense")");
    (flags[i] == 1 ? with : without).push_back(i);
  }
  const auto placed_by = [&](const char* key, const auto& list) {
    return unseen(
        fmt::format(R"(, "num_hidden_layers": {}, "num_experts": 4, "moe_k": 2, "{}": [{}])",
                    flags.size(), key, fmt::join(list, ",")));
  };
  const Llm llm = placed_by("mlp_layer_types", names);
  for (std::size_t i = 0; i < flags.size(); ++i)
    RC_ASSERT(std::holds_alternative<ExpertFfn>(llm.layers[i][1]) == (flags[i] == 1));
  for (const Llm& other : {placed_by("moe_layer_freq", flags), placed_by("moe_layers", with),
                           placed_by("mlp_only_layers", without)})
    RC_ASSERT(std::ranges::equal(other.layers, llm.layers));
}

TEST(Llm, SizesAloneGiveTheSameModelAsItsConfig) {
  const auto llm = reshape(plain_transformer(80, 8192, 64, 128256),
                           {.kv_heads = 8, .ffn = 28672, .gated_mlp = true});
  ASSERT_TRUE(llm);
  EXPECT_EQ(summarize_llm(*llm).parameters, 70'553'706'496);
}

TEST(Llm, OverridingSizesWithTheirOwnValuesChangesNothing) {
  for (const BuiltinFile& file : builtin_llms().files) {
    const Llm llm = parse_hf_config({"", file.text});
    EXPECT_TRUE(reshape(llm, sizes_of(llm)).value().layers == llm.layers) << file.name;
  }
}

TEST(Llm, AWindowsMeanKeysMatchACount) {
  double keys = 0;
  for (int query = 0; query < 1000; ++query) keys += std::min(query + 0.5, 128.0);
  EXPECT_NEAR((Reach{Reach::Pattern::sliding, 128}.mean_keys(1000)), keys / 1000, 1e-9);
}

}  // namespace
}  // namespace isopleth::testing
