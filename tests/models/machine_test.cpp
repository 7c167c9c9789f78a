#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "models/machine/gpu.hpp"
#include "models/machine/network.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

using ::testing::HasSubstr;

constexpr Fabric two_tiers{
    .gpus = 64, .gpus_per_node = 8, .within_node = {100, 0}, .between_nodes = {10, 0}};

TEST(Catalogue, EveryGpuHasASourceForEachFigureAndAnAssumedPrice) {
  EXPECT_GE(builtin_gpus().files.size(), 22U);
  for (const BuiltinFile& file : builtin_gpus().files) {
    Gpu gpu = parse_gpu({std::string(file.name), file.text});
    for (const char* figure : {"memory", "memory_bandwidth", "scale_up_bandwidth", "peak_tflops"}) {
      EXPECT_FALSE(gpu.sources[figure].empty()) << file.name << " " << figure;
    }
    EXPECT_THAT(gpu.sources["price"], HasSubstr("Assumption"));
    EXPECT_THAT(gpu.price_date, ::testing::MatchesRegex("20[0-9][0-9]-[01][0-9]")) << file.name;
  }
}

TEST(Catalogue, TheRidgePointsOfH100AndH20AreThePublishedOnes) {
  InputFiles files;
  const auto ridge = [&](const char* name) {
    const Gpu gpu = parse_gpu(files.read(builtin_gpus(), name));
    return gpu.peak(NumberFormat::fp8) / gpu.memory_bandwidth;
  };
  EXPECT_NEAR(ridge("h100-sxm"), 590, 1);
  EXPECT_NEAR(ridge("h20"), 74, 0.1);
}

TEST(Catalogue, ADriversNameMeansTheGpuThatMatchesMostOfIt) {
  EXPECT_EQ(builtin_gpu_like("NVIDIA H100 80GB HBM3"), "h100-sxm");
  EXPECT_EQ(builtin_gpu_like("NVIDIA H100 PCIe"), "h100-pcie");
  EXPECT_EQ(builtin_gpu_like("NVIDIA GB200"), "gb200");
  EXPECT_EQ(builtin_gpu_like("NVIDIA RTX PRO 6000 Blackwell Server Edition"),
            "rtx-pro-6000-server");
  EXPECT_EQ(builtin_gpu_like("NVIDIA H200 NVL"), std::nullopt);
}

TEST(GpuFile, HasTheFormatsThatItNamesAndNoOthers) {
  const auto formats_of = [](const std::string& peaks) {
    const std::string text =
        "description = ''\narchitecture = 'a'\nmemory = '16 GB'\nmemory_bandwidth = '1 TB/s'\n"
        "scale_up = 'switch'\nscale_up_bandwidth = '1 GB/s'\nnic_bandwidth = '1 GB/s'\nprice = 1\n"
        "peak_tflops = { " +
        peaks + " }";
    const Gpu gpu = parse_gpu({"g.toml", text});
    std::string names;
    for (std::size_t i = 0; i < gpu.peaks.size(); ++i) {
      if (gpu.peaks.at(i) > 0) names += std::string(number_format_names.at(i)) + " ";
    }
    return names;
  };
  EXPECT_EQ(formats_of("fp16 = 65"), "fp16 ");
  EXPECT_EQ(formats_of("bf16 = 1, fp8 = 2, mxfp4 = 4"), "bf16 fp8 mxfp4 ");
  EXPECT_EQ(formats_of("bf16 = 1, fp4 = 4"), "bf16 mxfp4 nvfp4 ");
  EXPECT_THAT(refusal([&] { formats_of("fp8 = 2"); }), HasSubstr("g.toml:9: peak_tflops needs"));
}

TEST(Network, ABridgeServesItsOwnPairAlone) {
  Fabric cards = two_tiers;
  cards.bridge = 500;
  EXPECT_EQ(ring_through(cards, {2, 1}).link.bandwidth, 500);
  EXPECT_EQ(ring_through(cards, {4, 1}).link.bandwidth, 100);
  EXPECT_EQ(ring_through(cards, {2, 2}).link.bandwidth, 100);
  EXPECT_EQ(link_along(cards, {4, 1}).bandwidth, 100);
}

TEST(Network, AnAllReduceSendsTheSameBytesFromEachPortAsARing) {
  EXPECT_DOUBLE_EQ(all_reduce(800, ring_through(two_tiers, {8, 1})), 2 * 700.0 / 100);
  EXPECT_DOUBLE_EQ(all_reduce(0, {.ranks = 4, .link = {1, 0.5}}), 6 * 0.5);
}

TEST(Network, TheLinkFollowsFromWhereRanksSitNotHowManyTheyAre) {
  EXPECT_EQ(ring_through(two_tiers, {2, 1}).link.bandwidth, 100);
  EXPECT_EQ(ring_through(two_tiers, {2, 8}).link.bandwidth, 10);
  EXPECT_EQ(ring_through(two_tiers, {8, 2}).link.bandwidth, 4 * 10);
  EXPECT_EQ(nodes_spanned(two_tiers, {3, 1}), 2) << "ranks 6, 7 and 8 straddle two nodes";
}

TEST(Network, AMeshGivesAPairOnlyTheirOwnLink) {
  Fabric mesh = two_tiers;
  mesh.mesh_links = 7;
  EXPECT_DOUBLE_EQ(ring_through(mesh, {2, 1}).link.bandwidth, 100.0 / 7);
  EXPECT_DOUBLE_EQ(ring_through(mesh, {8, 1}).link.bandwidth, 100);
}

TEST(Network, ATokenCrossesOnceForEachOtherNodeThatWantsIt) {
  // With two nodes and two choices, a token stays at home one time in four.
  EXPECT_DOUBLE_EQ(all_to_all(1000, 2, two_tiers, {16, 1}), 0.75 * 1000 / 10);
}

TEST(Profile, RefusesUnknownConstantsAndNewerFormats) {
  const auto refusal_of = [](const char* text) {
    return refusal([&] { train("llm=llama-2-7b profile=p.toml", {{"p.toml", text}}); });
  };
  EXPECT_THAT(refusal_of("model = 'training'\n[constants]\nlaunch_m = 1"),
              HasSubstr("p.toml:3: launch_m"));
  EXPECT_THAT(refusal_of("model = 'training'\nconstants.gemm_efficiency = 1.5"),
              HasSubstr("up to 1"));
  EXPECT_THAT(refusal_of("format_version = 3"), HasSubstr("newer Isopleth"));
}

}  // namespace
}  // namespace isopleth::testing
