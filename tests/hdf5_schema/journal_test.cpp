#include "hdf5_schema/journal.hpp"

#include <fstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scratch.hpp"

namespace isopleth::testing {
namespace {

using ::testing::HasSubstr;

/// A journal of three records, and the size of the file after each.
class Journals : public ::testing::Test {
 protected:
  Journals() {
    Journal journal = Journal::lock(path);
    const CubeVariable outcome{
        {.kind = Kind::choice, .choices = {status_names.begin(), status_names.end()}},
        Role::outcome,
        {0}};
    journal.start(
        {.layout = {.axes = {{{.name = "x"}, {1, 2, 3}}}, .variables = {outcome, outcome, outcome}},
         .tiling = {.cells = {{3}, {1}}}});
    ends.push_back(journal.size());
    for (Index item = 0; item < 3; ++item) {
      journal.append(item, encode_record({.item = item, .chunks = {{1, 2, 3}}}));
      ends.push_back(journal.size());
    }
    InputFiles files;
    bytes = files.read(path).bytes;
  }

  [[nodiscard]] Journal reopen(const std::string& contents) const {
    std::ofstream(path, std::ios::binary) << contents;
    Journal journal = Journal::lock(path);
    journal.load();
    return journal;
  }

  [[nodiscard]] Index records_within(std::size_t size) const {
    return static_cast<Index>(
        std::count_if(ends.begin() + 1, ends.end(), [&](auto end) { return end <= size; }));
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "cube.h5.journal";
  std::string bytes;
  std::vector<std::uint64_t> ends;
};

TEST_F(Journals, CutAtAnyByteKeepEveryWholeRecordAndTakeMore) {
  for (std::size_t size = ends.front(); size <= bytes.size(); ++size) {
    {
      Journal journal = reopen(bytes.substr(0, size));
      ASSERT_EQ(journal.evaluations_done(), records_within(size)) << size;
      journal.resume();
      for (Index item = 0; item < 3; ++item)
        journal.append(item, encode_record({.item = item, .chunks = {{1, 2, 3}}}));
    }
    InputFiles files;
    ASSERT_EQ(files.read(path).bytes, bytes) << size;
  }
}

TEST_F(Journals, AFlippedBitCostsItsOwnRecordAndNoOther) {
  for (std::size_t at = ends.front(); at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    const Journal journal = reopen(damaged);
    for (Index item = 0; item < 3; ++item)
      ASSERT_EQ(journal.has(item), item != records_within(at)) << at;
  }
}

TEST_F(Journals, KilledWhileStartingCountAsNotStarted) {
  std::string starting = bytes.substr(0, ends.front());
  starting[journal_signature.size() - 1] = '\0';
  for (std::size_t size = 0; size <= starting.size(); ++size)
    ASSERT_FALSE(reopen(starting.substr(0, size)).started()) << size;
}

TEST_F(Journals, OtherFilesAndNewerFormatsAreRefused) {
  const auto refusal_of = [&](const std::string& contents) {
    return refusal([&] { const Journal journal = reopen(contents); });
  };
  EXPECT_THAT(refusal_of("my notes"), HasSubstr("not an Isopleth journal"));
  EXPECT_THAT(refusal_of("ISOPLETH JOURNAL 3\n..."), HasSubstr("newer"));
  EXPECT_THAT(refusal_of(bytes.substr(0, ends.front() - 1)), HasSubstr("damaged header"));
}

TEST_F(Journals, HaveOneWriter) {
  const Journal first = Journal::lock(path);
  EXPECT_THAT(refusal([&] { Journal::lock(path); }), HasSubstr("locked by another run"));
}

}  // namespace
}  // namespace isopleth::testing
