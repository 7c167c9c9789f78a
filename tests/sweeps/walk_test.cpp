#include "sweeps/walk.hpp"

#include <cmath>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "sweeps/tiling.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

using ::testing::ElementsAre;

TileValues walk_all(const Sweep& sweep) {
  return Walk(sweep).evaluate(Box::whole(sweep.shape()), sweep.shape(),
                              Box::whole(sweep.candidate_shape()));
}

std::vector<std::string> reasons_of(const std::string& text) {
  const Sweep sweep = sweep_from("model = 'toy'\n" + text);
  std::vector<std::string> names;
  for (const std::uint8_t code : walk_all(sweep).reason)
    names.push_back(sweep.reasons().all[code].name);
  return names;
}

TEST(Walk, StoresInTheCubesOrderWhateverTheOrderOfStages) {
  const TileValues values =
      walk_all(sweep_from("model = 'toy'\n[axes]\ny = [10, 20]\nx = [1, 2, 3]"));
  EXPECT_THAT(values.metrics[0], ElementsAre(11, 12, 13, 21, 22, 23));
}

TEST(Walk, ALateAxisThatFeedsAnEarlyStageRedoesThatStage) {
  const TileValues values = walk_all(
      sweep_from("model = 'toy'\naxes.y = [1, 2]\n[derived]\nx = 'half * 2'\nhalf = 'y * 5'"));
  EXPECT_THAT(values.metrics[0], ElementsAre(11, 22));
}

TEST(Walk, ADerivedCountThatIsNotWholeIsInfeasibleNotRounded) {
  EXPECT_THAT(reasons_of("require = ['y < 4']\naxes.y = [2, 3, 4, 5]\nderived.x = 'y / 2'"),
              ElementsAre("none", "derived:x", "require:y<4", "derived:x"));
}

TEST(Walk, ACellWithNoWinnerTakesItsNearestMiss) {
  EXPECT_THAT(
      reasons_of("require = ['x > 1']\nfixed.y = 1\naxes.limit = [1, 2, 3]\n"
                 "optimize = { minimize = 'sum', where = ['sum > 3'], over.x = [3, 1, 2] }"),
      ElementsAre("too_big", "where:sum>3", "none"));
}

TEST(Walk, AThrowFailsItsOwnCellsAndKeepsTheMessage) {
  const TileValues values =
      walk_all(sweep_from("model = 'toy'\nfixed.throw_at = 2\n[axes]\nx = [1, 2, 3]\ny = [0, 1]"));
  EXPECT_THAT(values.status, ElementsAre(1, 1, 3, 3, 1, 1));
  ASSERT_EQ(values.failures.size(), 2U);
  EXPECT_EQ(values.failures[1].cell, 3U);
  EXPECT_EQ(values.failures[1].message, "x is 2");
  EXPECT_EQ(values.metrics[0][5], 4);
}

TEST(Walk, ACandidateThatThrowsLeavesItsCellWithoutAWinner) {
  const TileValues values = walk_all(sweep_from(
      "model = 'toy'\nfixed.throw_at = 2\noptimize = { minimize = 'sum', over.x = [1, 2, 3] }"));
  EXPECT_THAT(values.status, ElementsAre(3));
  EXPECT_TRUE(std::isnan(values.metrics[0][0]));
}

TEST(Walk, TheWinnerIsTheFirstBestCandidateInFileOrder) {
  EXPECT_TRUE(rc::check([] {
    const auto values =
        rc::gen::nonEmpty(rc::gen::unique<std::vector<int>>(rc::gen::inRange(0, 30)));
    const std::vector<int> ys = *rc::gen::resize(12, values);
    const std::vector<int> xs = *rc::gen::resize(12, values);
    const int limit = *rc::gen::inRange(0, 12);
    const int sign = *rc::gen::element(1, -1);

    std::optional<std::pair<int, Index>> expected;
    Index candidate = 0;
    for (const int y : ys) {
      for (const int x : xs) {
        const std::pair entry(sign * (std::abs(x - 3) + std::abs(y - 2)), candidate++);
        if (x * y <= limit && x + y != 5 && (!expected || entry < *expected)) expected = entry;
      }
    }
    const TileValues result = walk_all(sweep_from(fmt::format(
        "model = 'toy'\nfixed.limit = {}\n[optimize]\n{} = 'distance'\nwhere = ['sum != 5']\nover "
        "= {{ y = [{}], x = [{}] }}",
        limit, sign > 0 ? "minimize" : "maximize", fmt::join(ys, ","), fmt::join(xs, ","))));
    RC_ASSERT((static_cast<Status>(result.status[0]) == Status::ok) == expected.has_value());
    RC_ASSERT(!expected || result.standings[0].candidate == expected->second);
  }));
}

TEST(Tiling, OneCellOfABillionCandidatesFeedsEveryWorker) {
  const Sweep sweep = sweep_from(
      "model = 'training'\nfixed.llm = 'llama-2-7b'\n[optimize]\nminimize = "
      "'cost_usd'\n[optimize.over]\n"
      "tp = { from = 1, to = 1000, step = 1 }\npp = { from = 1, to = 1000, step = 1 }\nislands = { "
      "from = 1, to = 1000, step = 1 }");
  const Tiling tiling = choose_tiling(sweep, 4096);
  EXPECT_GE(tiling.items(), 4 * 4096U);
  Index evaluations = 0;
  for (Index item = 0; item < tiling.items(); ++item) evaluations += tiling.evaluations_in(item);
  EXPECT_EQ(evaluations, 1'000'000'000U);
}

}  // namespace
}  // namespace isopleth::testing
