#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "models/core/text.hpp"
#include "models/readers/decode.hpp"
#include "models/readers/json_file.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/nccl_log.hpp"
#include "models/readers/table.hpp"
#include "models/readers/timestamp.hpp"
#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_view_literals;

TEST(Timestamps, EveryWayToWriteAMomentGivesTheSameOne) {
  // From `date -u -d "2024-09-05 18:15:46" +%s`.
  constexpr std::int64_t moment = 1'725'560'146;
  for (const char* text :
       {"2024-09-05T18:15:46.25Z", "05.09.2024 20:15:46,25+2", "9/5/2024 6:15:46.25 PM",
        "Sept. 5, 2024 12:45:46.25 -5:30", "05SEP2024 18:15:46.25 UTC"}) {
    const Timestamp read = parse_timestamp(text, DateOrder::month_first);
    EXPECT_EQ(read.second, moment) << text;
    EXPECT_EQ(read.fraction, 0.25) << text;
  }
  for (const char* text :
       {"2023-02-29 00:00:00", "5/9/24 18:15:46", "2024-09-05 18:15", "2024-25 18:15:46"})
    EXPECT_THAT(refusal([&] { parse_timestamp(text, DateOrder::day_first); }),
                HasSubstr("is not a date"));
}

TEST(Text, ByteOrderMarksAndLineEndingsChangeNothing) {
  EXPECT_EQ(decode_text({"f", "\xEF\xBB\xBFx\r\ny\rz"}), "x\ny\nz");
  EXPECT_EQ(decode_text({"f", "\xFF\xFEx\0\r\0\n\0\xE9\0"sv}), "x\né");
  EXPECT_THAT(refusal([] { decode_text({"f", "caf\xE9"}); }), HasSubstr("save it as UTF-8"));
}

TEST(Table, ReadsCommasSemicolonsAndTabsAlike) {
  for (const char* text : {"ID,wan_bandwidth [Gb/s],note\n\n,10,\"a,b\"\n",
                           "ID;wan_bandwidth [Gb/s];note\n;;\n; 10 ;a,b;\n",
                           "ID\twan_bandwidth [Gb/s]\tnote\r\n\r\n\t10\ta,b"}) {
    const Table table = parse_table({"t.csv", text});
    ASSERT_EQ(table.rows.size(), 1U) << text;
    EXPECT_EQ(table.columns[0].name, "id");
    EXPECT_EQ(table.columns[1].unit, "Gb/s");
    EXPECT_EQ(table.rows[0].line, 3U);
    EXPECT_THAT(table.rows[0].cells, ElementsAre("", "10", "a,b"));
  }
}

/// The cells of a table in which `n` holds counts, or else why it is refused.
std::string cells_of(std::string_view text, const KnownColumns& known = {.counts = {"n"}}) {
  try {
    std::vector<std::string> cells;
    for (const Table::Row& row : parse_rows({"t.csv", text}, known).rows)
      cells.push_back(join(row.cells, " "));
    return join(cells, " ");
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(Table, APointAmongDecimalCommasIsRefusedUnlessOtherNumbersSettleIt) {
  for (const char* text : {"x;y\n2.125;1\n0,5;1", "x\ty\n2.125\t0,5", "x,y\n2.125,\"0,5\"",
                           "x;n\n2.125;2.048\n0,5;1", "x;y\n2.125;0.5\n0,5;1"})
    EXPECT_THAT(cells_of(text), HasSubstr("t.csv:2: the point in \"2.125\" could mark")) << text;
  EXPECT_EQ(cells_of("x;y\n2.125;0,5\n1.75;1"), "2.125 0.5 1.75 1");
  EXPECT_EQ(cells_of("x;y\n2.125;1.234,5"), "2125 1234.5");
  EXPECT_EQ(cells_of("x;y\n2,125;0,5"), "2.125 0.5");
  EXPECT_EQ(cells_of("x;y\n2,125;0.5"), "2,125 0.5");
}

TEST(Table, ACountHasNoDecimals) {
  EXPECT_EQ(cells_of("x,n\n1,\"4,808\"\n2,\"4,000\""), "1 4808 2 4000");
  EXPECT_EQ(cells_of("x;n\n0,5;4,808"), "0.5 4808");
  EXPECT_EQ(cells_of("x;n\n1;4.808\n2;4.000"), "1 4808 2 4000");
  EXPECT_EQ(cells_of("x\tn\n1\t4.808\n2\t4.000"), "1 4808 2 4000");
  EXPECT_EQ(cells_of(R"({"n": "4,808"})"), "4808");
  EXPECT_EQ(cells_of("x,n\n1,8.000"), "1 8.000");
  EXPECT_EQ(cells_of("x;n\n0,5;8,000"), "0.5 8,000");
}

TEST(Table, NumbersWithMixedDecimalMarksAreNeverMisread) {
  std::mt19937 random(24);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int trial = 0; trial < 2000; ++trial) {
    const char separator = random() % 2 == 0 ? ';' : '\t';
    std::vector<std::string> meant;
    std::string text = fmt::format("x{}y\n1{}0,5\n", separator, separator);
    for (const char end : {separator, '\n', separator, '\n'}) {
      std::string cell = meant.emplace_back(
          fmt::format("{:.{}f}", static_cast<double>(random() % 20'000) / 1000, 1 + random() % 3));
      if (random() % 2 == 0) std::ranges::replace(cell, '.', ',');
      text += cell + end;
    }
    const std::string read = cells_of(text);
    if (read.find(',') == std::string::npos && !read.starts_with("t.csv")) {
      EXPECT_EQ(read, "1 0.5 " + join(meant, " ")) << text;
    }
  }
}

TEST(Table, ATitleAsWideAsTheTableIsSkipped) {
  for (const char* title :
       {"Plans,,\n", "Plans,for review,May\n", "Plans,Plans,Plans\n,,\na,b,c\n"}) {
    const std::string text = title + std::string("name,x,n\na,1,2\n");
    EXPECT_EQ(cells_of(text), "a 1 2") << text;
    EXPECT_EQ(cells_of(text, {}), "a 1 2") << text;
  }
  EXPECT_EQ(cells_of("Our,plans\nllm,gpu\nqwen,l4\nllama,b200", {.others = {"gpu"}}),
            "qwen l4 llama b200");
  EXPECT_EQ(cells_of("Plans\nn\n1\n2"), "1 2");
}

TEST(Table, NamesTheLineOfAFault) {
  EXPECT_THAT(refusal([] { parse_table({"t.csv", "a,b\n1,2\n1,2,3\n"}); }), HasSubstr("t.csv:3"));
  EXPECT_THAT(refusal([] { parse_table({"t.csv", "a,b\n1,\"2\n"}); }),
              HasSubstr("t.csv:2: a quote"));
  EXPECT_THAT(refusal([] { parse_table({"t.csv", "a,A\n"}); }), HasSubstr("a name of its own"));
}

TEST(NcclLog, GivesTheBandwidthOfTheLargestMessageAndTheLatencyOfAHop) {
  const LinkMeasurement link = parse_nccl_run(log_lines({"log", R"(Some notes
#  Rank  0 Group  0 Pid 1 on a device  0 [0x01] NVIDIA H200
#  Rank  1 Group  0 Pid 2 on a device  1 [0x02] NVIDIA H200
#  Rank  2 Group  0 Pid 3 on b device  0 [0x01] NVIDIA H200
#  Rank  3 Group  0 Pid 4 on b device  1 [0x02] NVIDIA H200
#       size    count  type redop root   time algbw busbw #wrong  time algbw busbw #wrong
           8        2 float   sum   -1   60.0  0.00  0.00      0  61.0  0.00  0.00      0
  1000000000 25000000 float   sum   -1  20000 50.00 75.00      0 20000 50.00 75.00      0)"}),
                                              "log");
  EXPECT_EQ(link.device, "NVIDIA H200");
  EXPECT_EQ(std::pair(link.ranks, link.nodes), std::pair(Count{4}, Count{2}));
  EXPECT_DOUBLE_EQ(link.bandwidth, 75e9);
  EXPECT_DOUBLE_EQ(link.hop_latency.value(), 10e-6);
  EXPECT_THAT(refusal([] { parse_nccl_run({}, "log"); }), HasSubstr("fewer than two ranks"));
}

TEST(Json, ABareInfinityIsNullButAQuotedOneIsText) {
  const nlohmann::json value = parse_json({"c.json", R"({"a": [0, Infinity], "b": "\" NaN"})"});
  EXPECT_TRUE(value["a"][1].is_null());
  EXPECT_EQ(value["b"].get<std::string>(), "\" NaN");
  EXPECT_THAT(refusal([] { parse_json({"c.json", std::string(1000, '[')}); }), HasSubstr("nests"));
}

}  // namespace
}  // namespace isopleth::testing
