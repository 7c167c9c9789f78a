#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "models/serving/event/token_gaps.hpp"
#include "models/serving/workload/prefix_cache.hpp"

namespace isopleth::serving {
namespace {

TEST(TokenGaps, AStretchHasTheGapsOfItsStepsTakenOneByOne) {
  EXPECT_TRUE(rc::check([] {
    const Stretch stretch{.start = 1,
                          .steps = *rc::gen::inRange(1, 5000),
                          .first = 0.01,
                          .growth = *rc::gen::inRange(0, 100) * 1e-6};
    TokenGaps run{.streams = std::vector<TokenGaps::Stream>(1)};
    BatchGaps batch(run);
    batch.add_token(0, stretch.start);
    batch.join(0);
    batch.decode(stretch, 1);
    batch.leave(0);

    const auto step = [&](double index) { return stretch.first + stretch.growth * index; };
    RC_ASSERT(std::abs(run.streams[0].longest_gap - step(real(stretch.steps - 1))) < 1e-9);
    const Seconds p90 = step(std::ceil(0.9 * real(stretch.steps)) - 1);
    RC_ASSERT(std::abs(run.all.percentile(0.9, 0, 0) / p90 - 1) < 0.02);
  }));
}

TEST(TokenGaps, APercentileIsOfThePeriodsAskedFor) {
  GapHistogram gaps;
  for (const Seconds gap : {5.0, 0.01, 0.03}) {
    gaps.add(gap, 100);
    gaps.mark();
  }
  gaps.add(7, 1);
  EXPECT_DOUBLE_EQ(gaps.percentile(0.99, 1, 1), 0.01);
  EXPECT_DOUBLE_EQ(gaps.percentile(0.99, 1, 3), 0.03);
  EXPECT_DOUBLE_EQ(gaps.percentile(0.99, 0, 3), 5);
  EXPECT_DOUBLE_EQ(gaps.percentile(1, 0, 3), 7);
}

TEST(PrefixCache, BlocksThatNobodyWillUsePushOlderPrefixesOut) {
  const std::array<std::uint32_t, 1> older{1};
  const std::array<std::uint32_t, 1> newer{2};
  PrefixCache cache;
  // From the oldest: three blocks of a request's own, a prefix, three more, and another prefix.
  for (const auto& prefix : {older, newer}) {
    cache.hold(prefix);
    cache.release_unshared(3);
    cache.release(prefix, 1);
  }
  cache.evict_down_to(5);
  EXPECT_EQ(cache.match(older).present, 1);
  cache.evict_down_to(4);
  EXPECT_EQ(cache.match(older).present, 0);
  cache.evict_down_to(1);
  EXPECT_EQ(cache.match(newer).present, 1);
}

}  // namespace
}  // namespace isopleth::serving
