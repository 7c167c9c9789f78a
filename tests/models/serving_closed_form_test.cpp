#include <cmath>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "models/serving/analytic/estimate.hpp"
#include "models/serving/analytic/roots.hpp"
#include "models/serving/analytic/waves.hpp"
#include "models/serving/serving.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

Answer in_closed_form(const std::string& assignments, InputFiles::Snapshot files = {}) {
  return answer_of(serving_model(), assignments, std::move(files), {});
}

Answer by_events(const std::string& assignments) {
  return answer_of(serving_model(), assignments, {}, {.fidelity = Fidelity::event});
}

double drawn(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

TEST(ClosedForm, FindsTheLeastOfTwoFixedPoints) {
  // x = 0.1 + x^2 at (1 -+ sqrt(0.6)) / 2.
  const auto rising = [](double x) { return 0.1 + x * x; };
  EXPECT_NEAR(serving::least_fixed_point(rising, 10), (1 - std::sqrt(0.6)) / 2, 1e-8);
  EXPECT_EQ(serving::least_fixed_point([](double x) { return 1 + x; }, 10), 10);
}

TEST(ClosedForm, AMixtureHasThePercentilesOfItsKinds) {
  serving::Mixture mixture;
  mixture.add_even(0.6, 1, 0);
  mixture.add_even(0.35, 2, 7);
  mixture.add_tailed(0.05, 20, 3);
  const serving::Latency latency = mixture.latency();
  EXPECT_DOUBLE_EQ(latency.p50, 1);
  EXPECT_NEAR(latency.p90, 8, 1e-6);
  EXPECT_NEAR(latency.p99, 20 + 3 * std::log(5), 1e-5);
}

TEST(ClosedForm, ALineMovesUpAWaveAtATime) {
  // Ten start at once, ten after 5 s and the last five after 10 s.
  const serving::WaitingLine line{.places = 10, .round = 5};
  serving::Mixture waits;
  line.add_waits(waits, 0, 25, 1.0 / 25, 0);
  EXPECT_NEAR(waits.mean(), (10 * 5 + 5 * 10) / 25.0, 1e-9);
}

TEST(ClosedForm, TheWaitForAPlaceObeysLittlesLawHoweverWideTheWave) {
  EXPECT_TRUE(rc::check([] {
    const double waiting = drawn(0, 400) / 10;
    const double places = drawn(1, 30);
    serving::Mixture waits;
    serving::add_wait_for_place(waits, 1, 0, waiting, places, 7, drawn(0, 70) / 10);
    RC_ASSERT(std::abs(waits.mean() - waiting * 7 / places) < 1e-9);
  }));
}

TEST(ClosedForm, CountsTheOverlapOfAFiniteRun) {
  // Each of the 100 others comes g seconds apart with density 2 (1 - g / 100) / 100, and then
  // shares 1 - g / 30 of the life. Up to 30 s, that integrates to 0.27.
  EXPECT_NEAR(serving::others_present(1, 30, 101), 27, 1e-9);
}

TEST(ClosedForm, APrefillPoolThatTakesOnePromptAtATimeIsAnMD1Queue) {
  const std::string pool =
      "llm=llama-3.1-8b architecture=pd prefill_max_batch_seqs=1 input_len=4000 output_len=1 ";
  const Answer flooded = in_closed_form(pool + "concurrency=100 measure=steady");
  const double service = 1 / flooded["requests_per_s"];
  const auto ttft = [&](double use) {
    return in_closed_form(pool + fmt::format("request_rate={}", use / service))["ttft_mean_ms"];
  };
  EXPECT_NEAR(ttft(0.8) - ttft(1e-6), 0.8 / (2 * 0.2) * service * 1e3, 1e-3 * service * 1e3);
}

TEST(ClosedForm, ClientsOfAPrefillBoundFleetWaitAsLittlesLawSays) {
  const Answer run = in_closed_form(
      "llm=llama-3.1-8b architecture=pd decode_replicas=4 input_len=8000 output_len=100 "
      "length_spread=0.2 concurrency=200 requests=200000");
  EXPECT_NEAR(run["requests_per_s"] * run["e2e_mean_ms"] / 1e3, 200, 1);
  EXPECT_GT(run["ttft_p50_ms"], 0.9 * run["e2e_mean_ms"]);
}

TEST(ClosedForm, RanksThatNeverDecodeHoldNoPromptsBack) {
  const std::string ranks =
      "llm=qwen3-30b-a3b engine=trtllm attention_dp=4 output_len=1 concurrency=90 ";
  EXPECT_DOUBLE_EQ(in_closed_form(ranks)["ttft_mean_ms"],
                   in_closed_form(ranks + "balance_steps=0")["ttft_mean_ms"]);
}

struct Agreement {
  const char* name;
  const char* point;
  /// For the mean and the median TTFT; throughput and TPOT must be within 10%.
  double ttft_tolerance;
};

class AgreesWithEvents : public ::testing::TestWithParam<Agreement> {};

TEST_P(AgreesWithEvents, OnThroughputAndLatency) {
  const std::string point = std::string("llm=llama-3.1-8b ") + GetParam().point;
  const Answer estimate = in_closed_form(point);
  const Answer simulated = by_events(point);
  for (const char* metric : {"output_tokens_per_s", "tpot_mean_ms"})
    EXPECT_NEAR(estimate[metric] / simulated[metric], 1, 0.1) << metric;
  for (const char* metric : {"ttft_mean_ms", "ttft_p50_ms"})
    EXPECT_NEAR(estimate[metric] / simulated[metric], 1, GetParam().ttft_tolerance) << metric;
}

INSTANTIATE_TEST_SUITE_P(
    ClosedForm, AgreesWithEvents,
    ::testing::Values(
        Agreement{"EqualLengths", "input_len=2048 output_len=256 concurrency=32 requests=320",
                  0.25},
        Agreement{"EqualLengthsPrefillFirst",
                  "engine=sglang input_len=2048 output_len=256 concurrency=32 requests=320", 0.15},
        Agreement{"OfflineWithReservedAnswers",
                  "engine=trtllm input_len=128 output_len=2048 concurrency=1500 requests=1500",
                  0.15},
        Agreement{"PoolsAfterTheOpeningBurst",
                  "architecture=pd decode_replicas=2 length_spread=0.2 input_len=1024 "
                  "output_len=1024 concurrency=256 requests=2560",
                  0.25},
        Agreement{"DecodePoolAtItsLimit",
                  "architecture=pd decode_max_batch_seqs=16 length_spread=0.2 input_len=1024 "
                  "output_len=512 concurrency=40 requests=400",
                  0.2},
        Agreement{"PromptsInMostIterations",
                  "length_spread=0.5 input_len=8192 output_len=128 request_rate=3 requests=4000",
                  0.2},
        Agreement{"PrefixesHeldOnce",
                  "replicas=4 router=cache_aware kv_memory=10GB input_len=4200 prefix_len=4000 "
                  "prefixes=24 output_len=300 request_rate=20 requests=1000",
                  0.2},
        Agreement{"PrefixesPushedOutByAnswers",
                  "kv_memory=10GB input_len=2001 prefix_len=2000 prefixes=30 output_len=1000 "
                  "request_rate=0.5 requests=1000",
                  0.3},
        Agreement{"APipelineFullOfEqualPrompts",
                  "pp=2 input_len=8000 output_len=256 request_rate=100 requests=1000", 0.15}),
    [](const auto& each) { return each.param.name; });

/// A fit takes differences over small steps, which a search's rounding would swamp.
TEST(ClosedForm, IsSmoothInAProfilesConstants) {
  for (const char* load : {"concurrency=64 requests=640", "request_rate=5",
                           "architecture=pd concurrency=64 requests=640"}) {
    const auto at = [&](double efficiency) {
      return in_closed_form(
          fmt::format("llm=llama-3.1-8b profile=p length_spread=0.2 input_len=4000 {}", load),
          {{"p", fmt::format("model = \"serving\"\n[constants]\ncompute_efficiency = {}\n",
                             efficiency)}});
    };
    const Answer here = at(0.6);
    const Answer near = at(0.60001);
    const Answer far = at(0.6001);
    for (const char* metric : {"ttft_mean_ms", "ttft_p50_ms", "tpot_mean_ms"})
      EXPECT_NEAR((far[metric] - here[metric]) / (near[metric] - here[metric]), 10, 0.3)
          << load << ": " << metric;
  }
}

}  // namespace
}  // namespace isopleth::testing
