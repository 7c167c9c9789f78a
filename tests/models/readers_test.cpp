#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "models/readers/decode.hpp"
#include "models/readers/json_file.hpp"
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
