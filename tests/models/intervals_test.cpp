#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "models/core/error_process.hpp"

namespace isopleth::testing {
namespace {

const FeatureSpec& two_parts() {
  static const FeatureSpec spec{.shares = {{"a", "a"}, {"b", "b"}},
                                .sizes = {{"gpus", "{} GPUs"}},
                                .kinds = {{"architecture", "{} GPUs", 0.15}}};
  return spec;
}

Features run_on(const char* architecture, double gpus, double share = 1) {
  return {.shares = {share, 1 - share}, .sizes = {gpus}, .kinds = {architecture}};
}

Features any_run() {
  return run_on(*rc::gen::element("old", "new"), 1 << *rc::gen::inRange(0, 12),
                *rc::gen::inRange(0, 11) / 10.0);
}

TEST(ErrorProcess, RepeatsOfOneRunNarrowItAsTheMeanOfNoisyMeasurementsDoes) {
  // The stack, the one part, the architecture and the neighbourhood; and 5% of noise in each run.
  const double prior = 0.15 * 0.15 + 0.3 * 0.3 + 0.15 * 0.15 + 0.1 * 0.1;
  const Features run = run_on("old", 8);
  for (const std::size_t repeats : {1, 4, 16}) {
    EXPECT_NEAR(ErrorProcess(two_parts(), std::vector(repeats, run)).variance(run),
                1 / (1 / prior + static_cast<double>(repeats) / (0.05 * 0.05)), 1e-12);
  }
}

TEST(ErrorProcess, AnotherRunOfTheSameSizeNeverWidensAnything) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Features> runs(*rc::gen::inRange<std::size_t>(2, 10));
    for (Features& run : runs) {
      run = any_run();
      run.sizes = {64};
    }
    const Features plan = any_run();
    const double with_all = ErrorProcess(two_parts(), runs).variance(plan);
    runs.pop_back();
    RC_ASSERT(with_all <= ErrorProcess(two_parts(), runs).variance(plan) + 1e-12);
  }));
}

TEST(ErrorProcess, AnchorsIncludeTheOneRunThatIsUnlikeTheRest) {
  std::vector<Features> runs(200, run_on("old", 8));
  runs[150] = run_on("new", 8);
  const std::vector<Features> anchors = choose_anchors(two_parts(), runs);
  EXPECT_EQ(anchors.size(), most_anchors);
  EXPECT_EQ(anchors[1].kinds.front(), "new");
}

}  // namespace
}  // namespace isopleth::testing
