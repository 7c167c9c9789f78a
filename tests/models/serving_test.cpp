#include "models/serving/serving.hpp"

#include <cmath>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "models/core/text.hpp"
#include "models/serving/cost/iteration.hpp"
#include "models/serving/floor/floor.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

constexpr Fidelity::Level analytic = Fidelity::analytic;
constexpr Fidelity::Level event = Fidelity::event;

/// Every efficiency is one, and nothing has an overhead.
constexpr const char* bare_profile = R"(
model = "serving"
[constants]
compute_efficiency = 1
weight_efficiency = 1
kv_efficiency = 1
attention_efficiency = 1
attention_fill = 0
activation_passes = 0
layer_us = 0
prefill_launch_us = 0
sequence_us = 0
iteration_us = 0
front_end_ms = 0
admission_steps = 0
)";

/// Only reading memory takes time.
constexpr const char* reading_gpu = R"(
description = "Round figures"
architecture = "round"
memory = "1 TB"
memory_bandwidth = "1 TB/s"
scale_up = "switch"
scale_up_bandwidth = "1e6 TB/s"
nic_bandwidth = "1e6 TB/s"
price = 2
peak_tflops = { bf16 = 1e7 }
)";

Answer floor_of(const std::string& assignments, InputFiles::Snapshot files = {}) {
  return answer_of(floor_model(), assignments, std::move(files), {});
}

Answer serve(Fidelity::Level fidelity, const std::string& assignments,
             InputFiles::Snapshot files = {}) {
  files.insert({{"bare", bare_profile}, {"reading", reading_gpu}});
  return answer_of(serving_model(), assignments, std::move(files), {.fidelity = fidelity});
}

// Llama 3.1 8B: 32 layers cache 2 x 8 heads x 128 values of 2 bytes; a step reads all but the
// embedding.
constexpr double llama_kv = 32 * 2 * 8 * 128 * 2;
constexpr double llama_weights = 2 * (8'030'261'248.0 - 128'256.0 * 4096);

TEST(Floor, ADenseStepReadsItsWeightsOnceAndEachCache) {
  const Answer step = floor_of("llm=llama-3.1-8b context_len=1000 concurrency=10");
  EXPECT_NEAR(step["hbm_bytes"], llama_weights + 10 * 1000 * llama_kv, 1e5);
  EXPECT_NEAR(step["flops"], 10 * (llama_weights + 32 * 4 * 4096 * 1000.0), 1e6);
  EXPECT_NEAR(step["floor_max_ms"], step["hbm_bytes"] / 3.35e9, 1e-9);
  EXPECT_NEAR(step["floor_sum_ms"], step["floor_max_ms"] + step["flops"] / 989.4e9, 1e-4);
  EXPECT_EQ(step["network_bytes"], 0);
}

TEST(Floor, TensorRanksAllReduceTwiceALayerAndCopyHeadsTheyCannotSplit) {
  const Answer step = floor_of("llm=llama-3.1-8b context_len=1000 concurrency=10 tp=16");
  EXPECT_DOUBLE_EQ(step["network_bytes"], 64 * 2 * 15.0 / 16 * 10 * 4096 * 2);
  EXPECT_EQ(step["network_messages"], 64 * 4);
  EXPECT_DOUBLE_EQ(step["kv_capacity_bytes"], 10 * 1000 * llama_kv / 8);
}

TEST(Floor, ReadsOnlyTheExpertsThatTokensChoose) {
  // Mixtral: 2 of 8 experts, each three matrices of 4096 x 14336, in 32 layers.
  const auto weights = [](int requests) {
    return floor_of(
        fmt::format("llm=mixtral-8x7b gpu=b200 concurrency={}", requests))["weight_read_bytes"];
  };
  EXPECT_NEAR(weights(3) - weights(1), 8 * (0.75 - std::pow(0.75, 3)) * 32 * 3 * 4096 * 14336 * 2,
              1);
}

TEST(Floor, WindowedLayersKeepOnlyTheirWindow) {
  // gpt-oss: 18 full layers and 18 of 128 tokens, each 2 x 8 heads x 64 values.
  EXPECT_EQ(floor_of("llm=gpt-oss-120b weight_dtype=mxfp4 context_len=10000")["kv_capacity_bytes"],
            18 * (10000 + 128) * 2048.0);
}

TEST(Floor, ARecurrentStateDoesNotGrowWithTheContext) {
  const InputFiles::Snapshot files = {
      {"mamba",
       R"({"model_type": "nemotron_h", "num_hidden_layers": 2, "hybrid_override_pattern": "M-",
      "hidden_size": 64, "vocab_size": 10, "intermediate_size": 8, "mamba_num_heads": 4, "mamba_head_dim": 32,
      "ssm_state_size": 16, "n_groups": 2, "conv_kernel": 4, "num_attention_heads": 4, "num_key_value_heads": 4})"}};
  const double state = 2 * (4 * 32 * 16 + (4 * 32 + 2 * 2 * 16) * 3);
  for (const char* context : {"10", "100000"}) {
    const Answer step = floor_of(std::string("llm=mamba context_len=") + context, files);
    EXPECT_EQ(step["kv_capacity_bytes"], state);
    EXPECT_EQ(step["kv_read_bytes"], 2 * state);
  }
}

TEST(Floor, AStateOf32BitsTakesFourBytesAValue) {
  // Nemotron 3 Super: 40 state-space layers, and 8 of attention with 2 KV heads of 128.
  const double state = 4 * 128 * 64 * 128 + 2 * 3 * (128 * 64 + 2 * 8 * 128);
  EXPECT_EQ(floor_of("llm=nemotron-3-super gpu_memory=1TB context_len=1")["kv_capacity_bytes"],
            40 * state + 8 * 2 * 2 * 128 * 2);
}

TEST(Floor, LatentExpertsAreSentTheLatentVector) {
  // To the other of two GPUs and back, in 40 layers: 1,024 values, where the hidden size is 4,096.
  EXPECT_NEAR(floor_of("llm=nemotron-3-super gpu_memory=1TB attention_dp=2 ep=2")["network_bytes"],
              2 * 40 * 1024 * 2, 1);
}

TEST(Floor, EveryResidualStreamCrossesBetweenStages) {
  EXPECT_EQ(floor_of("llm=deepseek-v4-flash gpu=b200 pp=2")["network_bytes"], 4 * 4096 * 2);
}

TEST(Serving, RefusesMoreWindowsThanItHolds) {
  const Gpu gpu{.peaks = {1e15}};
  Llm llm{.hidden = 64, .vocab = 10};
  for (Count window = 1; window <= 5; ++window) {
    llm.layers.push_back({GroupedAttention{
        .heads = 1, .kv_heads = 1, .head_dim = 64, .reach = {Reach::Pattern::sliding, window}}});
    EXPECT_EQ(serving::deploy(llm, {}, gpu, {}, {}).infeasible,
              window > 4 ? std::optional(serving::Infeasible::windows) : std::nullopt);
  }
}

TEST(Serving, NamesWhyALayoutCannotRun) {
  EXPECT_EQ(serve(analytic, "llm=llama-3.1-8b tp=3").reason, "heads");
  EXPECT_EQ(serve(analytic, "llm=mixtral-8x7b tp=2 ep=4").reason, "experts");
  EXPECT_EQ(serve(analytic, "llm=llama-3.1-8b pp=33").reason, "layers");
  EXPECT_EQ(serve(event, "llm=llama-3.1-70b ttft_slo=1ms").reason, "memory");
  EXPECT_EQ(serve(event, "llm=llama-3.1-8b input_len=1000000").reason, "context");
  EXPECT_EQ(serve(event, "llm=llama-3.1-8b input_len=1000000 max_model_len=2000000").reason,
            "kv_capacity");
}

class BothFidelities : public ::testing::TestWithParam<Fidelity::Level> {};
INSTANTIATE_TEST_SUITE_P(Serving, BothFidelities, ::testing::Values(analytic, event));

TEST_P(BothFidelities, OneStreamReadsTheWeightsAndAGrowingCache) {
  const Answer run =
      serve(GetParam(), "llm=llama-3.1-8b gpu=reading profile=bare input_len=1000 output_len=501");
  EXPECT_NEAR(run["tpot_mean_ms"], (llama_weights + 1250.5 * llama_kv) / 1e9, 1e-4);
  EXPECT_NEAR(run["cost_per_million_tokens_usd"], 2.0 / 3600 * 1e6 / 501 * run["e2e_mean_ms"] / 1e3,
              1e-6);
}

TEST_P(BothFidelities, APipelineServesAsManyStreamsAsItHasStagesAtThePaceOfTheLast) {
  const std::string base = "llm=llama-3.1-8b gpu=reading profile=bare input_len=1 output_len=1000 ";
  // The last stage is the slowest, since it reads the vocabulary projection for each stream.
  const double head_ms = 128'256. * 4096 * 2 / 1e9;
  EXPECT_NEAR(serve(GetParam(), base + "pp=4 concurrency=4")["tpot_mean_ms"],
              serve(GetParam(), base)["tpot_mean_ms"] + 3 * head_ms, 0.1);
}

TEST_P(BothFidelities, RunsNoMoreRequestsThanTheFloorSaysFit) {
  const double fit = floor_of("llm=llama-3.1-8b context_len=16000")["max_concurrency"];
  const Answer run =
      serve(GetParam(), "llm=llama-3.1-8b input_len=15500 output_len=500 concurrency=96");
  EXPECT_EQ(run.bottleneck, "kv_capacity");
  EXPECT_NEAR(run["batch_size"], fit - 1, 2);
  EXPECT_EQ(run["completed"], 960);
}

TEST_P(BothFidelities, SaysWhenALoadIsNotSustainable) {
  const std::string base = "llm=llama-3.1-8b length_spread=0.5 requests=20000 ";
  const double most = serve(GetParam(), base + "concurrency=2000")["requests_per_s"];
  EXPECT_EQ(serve(GetParam(), base + fmt::format("request_rate={}", 0.85 * most))["sustainable"],
            1);
  const Answer over = serve(GetParam(), base + fmt::format("request_rate={}", 1.2 * most));
  EXPECT_EQ(over["sustainable"], 0);
  EXPECT_TRUE(over.bottleneck.ends_with("overload"));
  EXPECT_NEAR(over["requests_per_s"], most, 0.05 * most);
}

TEST_P(BothFidelities, ARequestLargerThanTheCacheIsRejectedAndMissesTheTargets) {
  const Answer run = serve(GetParam(), "llm=llama-3.1-8b max_model_len=1000000 trace=t",
                           {{"t",
                             "arrived_at,num_prefill_tokens,num_decode_tokens\n0,10,5\n9,900000,"
                             "5\n18,10,900000\n27,10,5\n"}});
  EXPECT_EQ(run["rejected"], 2);
  EXPECT_EQ(run["completed"], 2);
  EXPECT_DOUBLE_EQ(run["slo_attainment"], 0.5);
}

TEST_P(BothFidelities, ACacheAwareRouterKeepsPrefixesThatTakingTurnsWouldEvict) {
  // Each replica has room for about 15 of the 40 prefixes.
  const std::string base =
      "llm=llama-3.1-8b replicas=4 kv_memory=4.2GB input_len=2100 output_len=8 prefix_len=2000 "
      "prefixes=40 request_rate=2 requests=4000 ";
  EXPECT_NEAR(serve(GetParam(), base + "router=round_robin")["prefix_hit_rate"],
              15.5 / 40 * 2000 / 2100, 0.04);
  EXPECT_GT(serve(GetParam(), base + "router=cache_aware request_rate=60")["prefix_hit_rate"], 0.7);
  EXPECT_EQ(serve(GetParam(), base + "prefix_cache=false")["prefix_hit_rate"], 0);
}

TEST_P(BothFidelities, GraphsSaveLaunchesAndSkewLoadsTheBusiestExperts) {
  const auto tpot = [&](const std::string& assignments) {
    return serve(GetParam(), assignments)["tpot_mean_ms"];
  };
  EXPECT_GT(tpot("llm=llama-3.1-8b tp=4 cuda_graphs=false"), 2 * tpot("llm=llama-3.1-8b tp=4"));
  const std::string wide =
      "llm=qwen3-30b-a3b attention_dp=8 ep=8 concurrency=2000 requests=4000 input_len=200 ";
  EXPECT_GT(tpot(wide + "routing_skew=2"), 1.05 * tpot(wide + "routing_skew=0"));
}

TEST_P(BothFidelities, OneClientWaitsForEachAnswerWhateverIsIdle) {
  for (const char* layout : {"pp=8 input_len=60000", "replicas=24"}) {
    const Answer run = serve(GetParam(), std::string("llm=llama-3.1-8b ") + layout);
    EXPECT_NEAR(run["duration_s"], 10 * run["e2e_mean_ms"] / 1e3, 1e-4);
    EXPECT_EQ(run["meets_targets"], 1);
  }
}

TEST_P(BothFidelities, AShortRunNeitherHidesAnOverloadNorBatchesMoreThanItHas) {
  const Answer run = serve(GetParam(), "llm=llama-3.1-8b request_rate=1000 requests=10");
  EXPECT_EQ(run["sustainable"], 0);
  EXPECT_NEAR(run["batch_size"], 9.5, 0.5);
}

TEST_P(BothFidelities, AFewRowsOfATraceSaturateLikeTheirLengths) {
  const std::string base = "llm=llama-3.1-8b replicas=10 ";
  const double most =
      serve(GetParam(), base + "input_len=500 output_len=50 concurrency=12000")["requests_per_s"];
  const InputFiles::Snapshot files = {
      {"t", "arrived_at,num_prefill_tokens,num_decode_tokens\n0,500,50\n1,500,50\n"}};
  EXPECT_EQ(serve(GetParam(), base + fmt::format("trace=t rate_scale={}", 0.9 * most),
                  files)["sustainable"],
            1);
  EXPECT_EQ(serve(GetParam(), base + fmt::format("trace=t rate_scale={}", 1.1 * most),
                  files)["sustainable"],
            0);
}

TEST(Serving, ABatchIsPaddedToTheNextGraph) {
  EXPECT_EQ(serving::graph_size(3), 4);
  EXPECT_EQ(serving::graph_size(9), 16);
  EXPECT_EQ(serving::graph_size(64), 64);
}

TEST(Serving, PreemptionNeverStallsLongAnswers) {
  const Answer run = serve(
      event,
      "llm=llama-3.1-8b kv_memory=1GB input_len=10 output_len=7000 concurrency=20 requests=40");
  EXPECT_EQ(run["completed"], 40);
  EXPECT_GT(run["preemptions"], 0);
}

std::string any_of(const char* words) { return *rc::gen::elementOf(split(words)); }
int from_to(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

std::string random_point(Fidelity::Level fidelity) {
  std::string point = "gpu=b200 weight_dtype=fp8 draft_head=true llm=" +
                      any_of("llama-3.1-8b qwen3-30b-a3b gpt-oss-120b");
  for (const char* choices :
       {"tp=1 tp=2 tp=16",
        "pp=1 pp=3",
        "attention_dp=1 attention_dp=4",
        "replicas=1 replicas=3",
        "router=round_robin router=least_loaded router=cache_aware router=sticky",
        "scheduler=chunked_prefill scheduler=prefill_first",
        "engine=vllm engine=sglang engine=trtllm warm_cache=false",
        "admission_steps=0 admission_steps=2.5",
        "itl_slo=20ms itl_slo=1s",
        "prefix_cache=true prefix_cache=false",
        "cuda_graphs=true cuda_graphs=false",
        "kv_memory=0.01GB kv_memory=0.05GB kv_memory=5GB",
        "max_batch_tokens=3 max_batch_tokens=100 max_batch_tokens=8192",
        "max_batch_seqs=1 max_batch_seqs=5 max_batch_seqs=256",
        "block_tokens=1 block_tokens=16 block_tokens=48",
        "length_spread=0 length_spread=0.3 length_spread=1",
        "prefix_len=0 prefix_len=70",
        "output_len=1 output_len=2 output_len=40 output_len=300",
        "architecture=colocated architecture=colocated architecture=pd architecture=af",
        "prefill_replicas=1 prefill_replicas=2",
        "decode_pp=1 decode_replicas=2",
        "ffn_gpus=2 ffn_gpus=16",
        "kv_link_bandwidth=1MB/s kv_link_bandwidth=50GB/s",
        "kv_transfer=whole kv_transfer=layerwise",
        "speculative_tokens=0 speculative_tokens=0 speculative_tokens=3",
        "two_batch_overlap=false two_batch_overlap=true",
        "reasoning_len=0 reasoning_len=30",
        "measure=steady measure=whole_run",
        "output_sigma=0 output_sigma=1"}) {
    point += " " + any_of(choices);
  }
  if (fidelity == event) {
    for (const char* choices : {"rounds=1 rounds=4", "tool_delay=0s tool_delay=0.1s",
                                "session_kv=keep session_kv=evict session_kv=recompute",
                                ("queue_order=fcfs queue_order=continuing_first "
                                 "queue_order=answers_first queue_order=shortest_first"),
                                "round_input_len=20"}) {
      point += " " + any_of(choices);
    }
  }
  point += fmt::format(" prefixes=3 input_len={} ", from_to(1, 600));
  if (fidelity == event && from_to(0, 3) == 0) {
    return point + fmt::format("switch_at={} tail_pp=1 group_size=3 rollout_prompts={}",
                               any_of("0 0.3 1"), from_to(1, 30));
  }
  return point +
         any_of(
             "concurrency=1 concurrency=7 concurrency=90 request_rate=0.1 request_rate=30 "
             "request_rate=1e5") +
         fmt::format(" requests={}", from_to(1, 120));
}

/// The simulator itself throws if a block is left over.
TEST_P(BothFidelities, ConservesRequestsAndGivesOrderedFiniteAnswersOnRandomPoints) {
  EXPECT_TRUE(rc::check([&] {
    const std::string point = random_point(GetParam());
    const Answer run = serve(GetParam(), point);
    RC_PRE(run.reason.empty());
    RC_LOG() << point;
    const double each = point.find("rollout_prompts") == std::string::npos ? 1 : 3;
    RC_ASSERT(std::abs(run["completed"] + run["rejected"] -
                       each * std::stod(point.substr(point.rfind('=') + 1))) < 1e-9);
    for (const auto& [name, value] : run.metrics) {
      const bool is_searched = name.ends_with("max_request_rate") || name == "min_replicas" ||
                               name.ends_with("cost_at_capacity_usd");
      if (!is_searched && (!std::isfinite(value) || value < 0))
        RC_FAIL(fmt::format("{} is {}", name, value));
    }
    RC_ASSERT(run["kv_utilization"] <= 1);
    RC_ASSERT(run["ttft_mean_ms"] <= run["e2e_mean_ms"] * (1 + 1e-12));
    RC_ASSERT(run["ttft_p50_ms"] <= run["ttft_p99_ms"] * 1.001);
  }));
}

}  // namespace
}  // namespace isopleth::testing
