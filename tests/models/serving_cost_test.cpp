#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "models/serving/cost/power.hpp"
#include "models/serving/cost/work.hpp"

namespace isopleth::serving {
namespace {

/// 64 experts of a million bytes and parameters, of which a token takes 4, over 8 GPUs.
Deployment experts_in(Count groups) {
  Deployment made{.layout = {.tp = 8, .ep = groups}};
  made.path.experts = 64;
  made.path.experts_per_token = 4;
  made.path.routed = {.parameters = 8e6, .bytes = 8e6};
  return made;
}

TEST(ExpertWork, EvenRoutingReadsTheExpectedNumberOfExperts) {
  // 64 (1 - (15/16)^10) = 30.435, and each GPU has an eighth of each.
  EXPECT_NEAR(expert_work(experts_in(1), 10, {}).products.bytes, 30.435e6 / 8, 1e2);
}

TEST(ExpertWork, ASliceOfAnExpertTakesEveryTokenButTheSameProducts) {
  const ExpertWork sliced = expert_work(experts_in(1), 1000, {});
  const ExpertWork whole = expert_work(experts_in(8), 1000, {});
  EXPECT_DOUBLE_EQ(sliced.routed_tokens, 4000);
  EXPECT_DOUBLE_EQ(whole.routed_tokens, 500);
  EXPECT_DOUBLE_EQ(sliced.products.flops, 2 * 4000 * 1e6 / 8);
  EXPECT_DOUBLE_EQ(whole.products.flops, sliced.products.flops);
}

TEST(ExpertWork, PaddingAddsRowsForEachOfTheGpusExperts) {
  EXPECT_DOUBLE_EQ(expert_work(experts_in(8), 1000, {.padding = 10}).routed_tokens, 500 + 8 * 10);
}

TEST(ExpertWork, BalancingLeavesTheBusiestBetweenTheMeanAndWhatItWas) {
  EXPECT_TRUE(rc::check([] {
    const double tokens = *rc::gen::inRange(1, 100'000);
    const Routing skewed{.skew = *rc::gen::inRange(0, 30) / 10.0, .busiest = 1.42};
    Routing balanced = skewed;
    balanced.unbalanced = *rc::gen::inRange(0, 11) / 10.0;
    const double load = expert_work(experts_in(8), tokens, balanced).routed_tokens;
    RC_ASSERT(load >= tokens * 4 / 8);
    RC_ASSERT(load <= expert_work(experts_in(8), tokens, skewed).routed_tokens);
  }));
}

TEST(Power, IsAFloorPlusSharesUpToTheLimit) {
  const Gpu gpu{.power_w = 1000};
  const Constants shares{
      .idle_power = 0.1, .busy_power = 0.2, .memory_power = 0.5, .compute_power = 0.6};
  EXPECT_DOUBLE_EQ(idle_power(gpu, shares), 100);
  EXPECT_DOUBLE_EQ(working_energy(gpu, shares, {.memory = 1, .arithmetic = 0.5}, 2),
                   400 + 500 + 300);
  EXPECT_DOUBLE_EQ(working_energy(gpu, shares, {.memory = 2, .arithmetic = 2}, 2), 1800);
}

}  // namespace
}  // namespace isopleth::serving
