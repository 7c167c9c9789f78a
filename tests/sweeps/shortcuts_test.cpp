// The walk's shortcuts against its plain way, on random sweeps of the training model.
#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include "sweeps/walk.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

struct Choice {
  std::string name;
  std::vector<std::string> values;
};

const std::vector<Choice> island_choices = {
    {"gpus_per_island", {"32", "64", "48"}},
    {"nic_bandwidth", {"'10 Gb/s'", "'100 Gb/s'", "'800 Gb/s'"}},
    {"gpu_memory", {"'40 GB'", "'1000 TB'", "'141 GB'"}},
    {"tp", {"1", "2", "8"}},
    {"pp", {"1", "2", "4"}},
    {"cp", {"1", "2"}},
    {"ep", {"1", "4", "8"}},
    {"vpp", {"1", "2"}},
    {"micro_batch", {"1", "2"}},
    {"schedule", {"'1f1b'", "'interleaved'", "'gpipe'", "'zero_bubble'", "'dualpipe'"}},
    {"sharding", {"'ddp'", "'zero1'", "'zero2'", "'zero3'", "'hsdp'"}},
    {"recompute", {"'none'", "'selective'", "'full'", "'per_op'"}},
    {"recompute_layers", {"0", "1"}},
    {"overlap_dispatch", {"false", "true"}},
    {"precision", {"'bf16'", "'fp8'"}},
    {"global_batch", {"512", "1536", "6144"}},
    {"islands", {"1", "2", "4"}},
    {"wan_pp", {"1", "2"}},
    {"jitter", {"0", "0.3"}},
    {"sync", {"'every_step'", "'diloco'", "'streaming_diloco'"}},
    {"topology", {"'ring'", "'gossip'", "'star'", "'hierarchical'"}},
    {"wan_streams", {"1", "64"}},
    {"overlap_steps", {"0", "3"}},
    {"gpu_price", {"0", "2"}},
    {"equal_loss", {"false", "true"}}};

const std::vector<Choice> link_choices = {
    {"wan_bandwidth", {"'30 Mb/s'", "'1 Gb/s'", "'17 Gb/s'", "'400 Gb/s'", "'9 Tb/s'"}},
    {"wan_round_trip", {"'0 ms'", "'37 ms'", "'210 ms'"}},
    {"inner_steps", {"1", "2", "30", "500"}},
    {"sync_bits", {"1.58", "4", "16"}}};

std::string one_of(const std::vector<std::string>& values) { return *rc::gen::elementOf(values); }

bool one_in(int times) { return *rc::gen::resize(100, rc::gen::inRange(0, times)) == 0; }

std::string all_values(const Choice& choice) {
  std::vector<std::string> values = choice.values;
  if (one_in(2)) std::ranges::reverse(values);
  return fmt::format("{} = [{}]\n", choice.name, fmt::join(values, ", "));
}

std::string fixed_llm() {
  return fmt::format("[fixed]\nllm = '{}'\n", one_of({"llama-3.1-8b", "mixtral-8x7b"}));
}

std::vector<std::uint32_t> bits_of(const TileValues& values) {
  std::vector<std::uint32_t> bits;
  for (const auto* codes : {&values.status, &values.reason, &values.bottleneck})
    bits.insert(bits.end(), codes->begin(), codes->end());
  for (const std::vector<float>& column : values.metrics) {
    for (const float value : column) bits.push_back(std::bit_cast<std::uint32_t>(value));
  }
  for (const Shortfall& nearest : values.nearest)
    bits.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(nearest.value)));
  return bits;
}

TileValues walk_box(const Sweep& sweep, const Box& candidates) {
  return Walk(sweep).evaluate(Box::whole(sweep.shape()), sweep.shape(), candidates);
}

/// Each cell alone, from the first stage on.
TileValues walk_singly(const Sweep& sweep) {
  std::vector<Index> cells(sweep.cells());
  for (Index cell = 0; cell < cells.size(); ++cell) cells[cell] = cell;
  const Selection each{.cells = cells};
  return Walk(sweep).evaluate(Box::whole(sweep.shape()), sweep.shape(),
                              Box::whole(sweep.candidate_shape()), &each);
}

/// With "GOAL" for its objective's formula.
std::string random_search(bool maximize) {
  std::string fixed = fixed_llm();
  std::string axes = "[axes]\n";
  std::string over = "[optimize.over]\n" + all_values({"seq_len", {"2048", "8192"}});
  std::size_t size = 2;
  for (const auto* choices : {&link_choices, &island_choices}) {
    for (const Choice& choice : *choices) {
      if (size < 300 && one_in(4)) {
        (one_in(4) ? axes : over) += all_values(choice);
        size *= choice.values.size();
      } else if (one_in(3)) {
        fixed += fmt::format("{} = {}\n", choice.name, one_of(choice.values));
      }
    }
  }
  return fmt::format(
      "model = 'training'\nrequire = [{}]\n{}{}[optimize]\n{} = 'GOAL'\nwhere = [{}]\n{}",
      one_of({"", "", "'tp * pp <= 8'", "'vpp < pp or seq_len > 4096'"}), fixed, axes,
      maximize ? "maximize" : "minimize",
      one_of({"", "", "'memory_gb < 50'", "'wall_days > 60'", "'mfu > 0.4'"}), over);
}

Sweep with_goal(std::string text, const std::string& goal) {
  return sweep_from(text.replace(text.find("GOAL"), 4, goal));
}

TEST(Shortcuts, ABoundLeavesTheWinnerOfBruteForceInAnySlice) {
  Index with_bound = 0;
  Index without = 0;
  EXPECT_TRUE(rc::check([&] {
    const bool maximize = one_in(3);
    const std::string goal =
        maximize
            ? one_of({"mfu", "tokens_per_s", "tokens_per_s_per_gpu", "tokens_per_s_per_island"})
            : one_of({"wall_days", "cost_usd", "step_time_s"});
    const std::string text = random_search(maximize);
    RC_LOG() << goal << '\n' << text;
    const Sweep bounded = with_goal(text, goal);
    // The walk has no bound on a formula.
    const Sweep brute_force = with_goal(text, "1 * " + goal);

    // What one rank of several would be given.
    Box slice = Box::whole(bounded.candidate_shape());
    if (one_in(2)) {
      --slice.extent.back();
      slice.origin.back() = one_in(2) ? 1 : 0;
    }
    const TileValues found = walk_box(bounded, slice);
    const TileValues expected = walk_box(brute_force, slice);
    RC_ASSERT(found.standings == expected.standings);
    RC_ASSERT(bits_of(found) == bits_of(expected));
    with_bound += found.evaluated;
    without += expected.evaluated;
  }));
  EXPECT_LT(with_bound, without * 9 / 10);
}

TEST(Shortcuts, ALosingCandidateThatOverflowsStillFailsItsCell) {
  const Sweep sweep = sweep_from(
      "model = 'training'\n[fixed]\nllm = 'llama-3.1-405b'\ngpu_memory = '1000 TB'\ntokens = 1e20\n"
      "islands = 64\nglobal_batch = 1024\nseq_len = 1\ngpu_price = 1e6\nequal_loss = true\n"
      "[optimize]\nminimize = 'cost_usd'\nover.wan_bandwidth = ['400 Gb/s', '1e-6 Gb/s']");
  const TileValues values = walk_box(sweep, Box::whole(sweep.candidate_shape()));
  EXPECT_EQ(values.evaluated, 2U);
  EXPECT_EQ(static_cast<Status>(values.status[0]), Status::failed);
}

TEST(Shortcuts, ColumnsAndStagesAgreeWithSinglePointsToTheBitOnEveryInstructionSet) {
  std::vector<std::string> metrics;
  const Sweep any = sweep_from("model = 'training'\nfixed.llm = 'llama-3.1-8b'");
  for (const Metric& metric : any.spec().metrics) {
    if (metric.interval_of.empty()) metrics.push_back("'" + metric.name + "'");
  }
  EXPECT_TRUE(rc::check([&] {
    std::string fixed = fixed_llm();
    std::string axes = "[axes]\n";
    std::size_t size = 1;
    for (const auto* choices : {&link_choices, &island_choices}) {
      for (const Choice& choice : *choices) {
        if (size < 60 && one_in(choices == &link_choices ? 2 : 8)) {
          axes += all_values(choice);
          size *= choice.values.size();
        } else if (choice.name == "gpu_memory" || choice.name == "islands") {
          fixed += fmt::format("{} = {}\n", choice.name, choice.values[1]);
        } else if (one_in(2)) {
          fixed += fmt::format("{} = {}\n", choice.name, one_of(choice.values));
        }
      }
    }
    RC_LOG() << fixed << axes;
    const Sweep sweep = sweep_from(fmt::format("model = 'training'\nstore = [{}]\n{}{}",
                                               fmt::join(metrics, ","), fixed, axes));
    const std::vector<std::uint32_t> expected = bits_of(walk_singly(sweep));
    for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
      // The last has no vectors at all, and is there to fall back on.
      hwy::SetSupportedTargetsForTest(targets);
      const TileValues found = walk_box(sweep, Box::whole(sweep.candidate_shape()));
      hwy::SetSupportedTargetsForTest(0);
      RC_ASSERT(bits_of(found) == expected);
    }
  }));
}

}  // namespace
}  // namespace isopleth::testing
