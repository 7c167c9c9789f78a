#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <deque>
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
    TokenGaps run{.streams = Ledger<TokenGaps::Stream>(1)};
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

/// One block at a time, with 0 for a block that nobody will want. The oldest is at the front.
struct TwoTiers {
  std::size_t gpu_blocks, host_blocks;
  std::deque<std::uint32_t> gpu{}, host{};

  void use(const std::vector<std::uint32_t>& prefix, std::size_t unshared) {
    gpu.insert(gpu.end(), unshared, 0);
    for (std::size_t i = prefix.size(); i-- > 0;) {
      std::erase(gpu, prefix[i]);
      std::erase(host, prefix[i]);
      gpu.push_back(prefix[i]);
    }
    for (; gpu.size() > gpu_blocks; gpu.pop_front()) host.push_back(gpu.front());
    while (host.size() > host_blocks) host.pop_front();
  }
};

TEST(HostCache, WithTheGpusCacheItIsTwoTiersOfLeastRecentlyUsedBlocks) {
  EXPECT_TRUE(rc::check([] {
    constexpr Count block = 16;
    TwoTiers model{*rc::gen::inRange<std::size_t>(0, 12), *rc::gen::inRange<std::size_t>(0, 24)};
    PrefixCache gpu;
    HostCache host(real(block * static_cast<Count>(model.host_blocks)), block);
    for (int request = 0; request < 60; ++request) {
      // A path down a binary tree.
      std::vector<std::uint32_t> prefix(*rc::gen::inRange<std::size_t>(0, 6));
      for (std::uint32_t node = 1; std::uint32_t& number : prefix)
        number = node = 2 * node + *rc::gen::element(0U, 1U);
      const auto found_in = [&](const std::deque<std::uint32_t>& tier) {
        return std::ranges::count_if(
            prefix, [&](std::uint32_t number) { return std::ranges::count(tier, number) > 0; });
      };
      const Count present = gpu.match(prefix).present;
      RC_ASSERT(present == found_in(model.gpu));
      RC_ASSERT(host.leading(std::span(prefix).subspan(static_cast<std::size_t>(present))) ==
                found_in(model.host));

      const auto unshared = *rc::gen::inRange<std::size_t>(0, 3);
      model.use(prefix, unshared);
      host.drop_blocks(prefix);
      gpu.hold(prefix);
      gpu.release_unshared(static_cast<double>(unshared));
      gpu.release(prefix, std::ssize(prefix));
      gpu.evict_down_to(static_cast<double>(model.gpu_blocks), &host);
    }
  }));
}

TEST(HostCache, AContextComesInPiecesAndTheOldestGoesFromItsEnd) {
  HostCache host(100, 16);
  host.store_context(1, 30);
  host.store_context(1, 30);
  host.store_context(2, 70);
  EXPECT_EQ(host.tokens_for(1), 30);
  host.store_unwanted(40);
  EXPECT_EQ(host.tokens_for(1), 0);
  EXPECT_EQ(host.tokens_for(2), 60);
}

}  // namespace
}  // namespace isopleth::serving
