#include <cmath>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "models/core/box.hpp"
#include "models/core/enumeration.hpp"
#include "models/core/error.hpp"
#include "models/core/parameter.hpp"
#include "models/core/units.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

using ::testing::HasSubstr;

enum class Size { small, medium, large };

TEST(Enumerations, NamesFollowTheirEnumeratorsWhateverTheOrderOfTheRows) {
  constexpr auto names =
      enum_names<Size>({{Size::large, "L"}, {Size::small, "S"}, {Size::medium, "M"}});
  EXPECT_EQ(names.of(Size::large), "L");
  EXPECT_EQ(names.find("M"), Size::medium);
  EXPECT_EQ(names.find("XL"), std::nullopt);
  EXPECT_THAT(names.list(), ::testing::ElementsAre("S", "M", "L"));
}

TEST(Enumerations, AGapOrARepeatAmongTheRowsIsRefused) {
  using Rows = std::vector<std::pair<Size, int>>;
  EXPECT_THROW(by_enumerator(Rows{{Size::small, 1}, {Size::large, 3}}), std::logic_error);
  EXPECT_THROW(by_enumerator(Rows{{Size::small, 1}, {Size::small, 2}}), std::logic_error);
}

TEST(Units, ConvertToTheDeclaredUnit) {
  EXPECT_DOUBLE_EQ(parse_quantity("50 GB/s", "Gb/s"), 400);
  EXPECT_DOUBLE_EQ(parse_quantity("100Mbps", "Gb/s"), 0.1);
  EXPECT_DOUBLE_EQ(parse_quantity("80 GiB", "GB"), 85.89934592);
  EXPECT_DOUBLE_EQ(parse_quantity("60 d", "h"), 1440);
  EXPECT_DOUBLE_EQ(parse_quantity("300B", "tokens"), 3e11);
  EXPECT_DOUBLE_EQ(parse_quantity("2T", "tokens"), 2e12);
}

TEST(Units, RefuseWhatWouldBeAGuess) {
  const Parameter bandwidth{.name = "nic_bandwidth", .unit = "Gb/s", .minimum = 0};
  const Parameter length{.name = "seq_len", .kind = Kind::integer, .minimum = 1};
  EXPECT_THAT(refusal([&] { parse_value(bandwidth, "400"); }), HasSubstr("needs a unit"));
  EXPECT_THAT(refusal([&] { parse_value(length, "8k"); }), HasSubstr("8000 or 8192"));
  for (const char* text :
       {"10 gb/s", "10 GB", "1,5 Gb/s", "nan Gb/s", "inf Gb/s", "-1 Gb/s", "1e308 PB/s", ""}) {
    EXPECT_NE(refusal([&] { parse_value(bandwidth, text); }), "accepted") << text;
  }
  for (const char* text : {"2.5", "0", "four"})
    EXPECT_NE(refusal([&] { parse_value(length, text); }), "accepted") << text;
}

TEST(Units, ANameThatEndsInItsUnitTakesABareNumber) {
  EXPECT_EQ(parse_value({.name = "wall_days", .unit = "d"}, "60"), 60);
  EXPECT_EQ(parse_value({.name = "wall_days", .unit = "d"}, "48 h"), 2);
}

TEST(Units, AFormattedValueReadsBackUnchanged) {
  EXPECT_TRUE(rc::check([] {
    const Parameter size{.name = "size", .unit = "GB"};
    const double value = round_coordinate(*rc::gen::inRange(1, 1'000'000'000) *
                                          std::pow(10, *rc::gen::inRange(-15, 15)));
    RC_ASSERT(parse_value(size, format_value(size, value)) == value);
  }));
}

TEST(Suggestions, NameTheNearestOrListAll) {
  EXPECT_EQ(suggestion("wan_bandwith", {"nic_bandwidth", "wan_bandwidth"}),
            "did you mean wan_bandwidth?");
  EXPECT_EQ(suggestion("zebra", {"tp", "pp"}), "choose from tp, pp");
}

Shape random_shape(std::size_t rank) {
  return *rc::gen::container<Shape>(rank, rc::gen::inRange<Index>(1, 7));
}

TEST(Grid, TilesCoverEachCellExactlyOnceWithinTheBudget) {
  EXPECT_TRUE(rc::check([] {
    const Shape space = random_shape(*rc::gen::inRange<std::size_t>(0, 5));
    const Index budget = *rc::gen::inRange<Index>(1, 100);
    const Grid grid{space,
                    widen(Shape(space.size(), 1), space, last_axis_first(space.size()), budget)};
    RC_ASSERT(volume(grid.tile) <= budget);
    // Widening from the last axis keeps row-major order, too.
    Index expected = 0;
    for (Index tile = 0; tile < grid.size(); ++tile) {
      const Box box = grid.box(tile);
      for (Index offset = 0; offset < volume(box.extent); ++offset, ++expected) {
        RC_ASSERT(flatten(box.position(offset), space) == expected);
      }
    }
    RC_ASSERT(expected == volume(space));
  }));
}

TEST(Grid, BroadcastRepeatsAlongMissingAxes) {
  EXPECT_EQ(broadcast({1, 2}, {1}, {2, 2, 2}), (std::vector<double>{1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_EQ(broadcast({1, 2, 3, 4}, {0, 2}, {2, 2, 2}),
            (std::vector<double>{1, 2, 1, 2, 3, 4, 3, 4}));
}

TEST(Grid, IndicesAreWiderThan32Bits) {
  EXPECT_EQ(unflatten(999'999'999'999, {1'000'000, 1'000'000}), (Position{999'999, 999'999}));
}

}  // namespace
}  // namespace isopleth::testing
