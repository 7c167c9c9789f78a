#include "hdf5_schema/shard.hpp"

#include <fstream>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hdf5_schema/journal.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/simulated_cluster.hpp"

namespace isopleth::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Buffer large_record(Index item, std::uint8_t filling = 1) {
  return encode_record({.item = item, .chunks = {Buffer(least_sharded_bytes, filling)}});
}

/// A journal of four items, whose first three are in one shard.
class Shards : public ::testing::Test {
 protected:
  Shards() {
    Journal journal = journal_of(4, path);
    const fs::path run = journal.open_shards();
    shard = run / "5";
    writer.emplace(run, 5);
    for (Index item = 0; item < 3; ++item) journal.enter(item, *writer->store(large_record(item)));
    journal.commit();
  }

  [[nodiscard]] Journal reopen() const {
    Journal journal = Journal::lock(path);
    journal.load();
    journal.resume();
    return journal;
  }

  ScratchFolder folder;
  fs::path path = folder / "cube.h5.journal";
  fs::path shard;
  std::optional<ShardWriter> writer;
  std::size_t record_size = large_record(0).size();
};

TEST_F(Shards, AnEntryWhoseBytesAreNotAllThereIsNotTrusted) {
  const PosixFile file(shard, PosixFile::Access::create_or_update);
  Buffer whole(3 * record_size);
  ASSERT_TRUE(file.read(0, whole));
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const std::size_t at = random() % whole.size();
    file.write(0, whole);
    file.write(at, Buffer{static_cast<std::uint8_t>(~whole[at])});
    std::set<Index> others = {0, 1, 2};
    others.erase(at / record_size);
    ASSERT_EQ(reopen().items(), others) << at;
    file.truncate(at);
    ASSERT_EQ(reopen().items().size(), at / record_size) << at;
  }
}

TEST_F(Shards, AnotherWholeRecordInTheSamePlaceIsNotTrusted) {
  PosixFile(shard, PosixFile::Access::create_or_update).write(record_size, large_record(1, 9));
  EXPECT_THAT(reopen().items(), ElementsAre(0, 2));
  EXPECT_THAT(reopen().warnings(), ElementsAre(HasSubstr("1 record, torn")));
}

TEST_F(Shards, OneThatIsMissingIsNamedAndCountsAgainOnceItIsBack) {
  fs::rename(shard, folder / "aside");
  EXPECT_THAT(reopen().warnings(), ElementsAre(HasSubstr("cannot find " + shard.string())));
  EXPECT_EQ(reopen().items_missing(), 4);
  fs::rename(folder / "aside", shard);
  EXPECT_EQ(reopen().items_missing(), 1);
}

TEST_F(Shards, AWorkerLeftOverFromAnEarlierRunChangesNothing) {
  {
    Journal journal = reopen();
    ShardWriter same_rank(journal.open_shards(), 5);
    journal.enter(3, *same_rank.store(large_record(3)));
    journal.commit();
    writer->store(large_record(3, 9));
  }
  const Journal journal = reopen();
  EXPECT_EQ(journal.items_missing(), 0);
  EXPECT_EQ(journal.record_of(3).chunks.front().front(), 1);
  journal.remove();
  EXPECT_FALSE(ShardWriter(shard.parent_path(), 6).store(large_record(3)));
  EXPECT_TRUE(fs::is_empty(path.parent_path()));
}

TEST_F(Shards, OnlyTheFoldersOfRunsAreRemoved) {
  fs::create_directory(shards_path(path) / "run-notes");
  reopen().remove();
  EXPECT_TRUE(fs::exists(shards_path(path) / "run-notes"));
  EXPECT_FALSE(fs::exists(shard.parent_path()));
}

TEST_F(Shards, ALedgerThatIsOverwrittenWithAsManyBytesIsNoticed) {
  Journal journal = reopen();
  journal.note(Journal::Event::start);
  journal.check_in_place();
  std::ofstream(path) << std::string(journal.size(), 'x');
  EXPECT_THROW(journal.check_in_place(), std::runtime_error);
}

}  // namespace
}  // namespace isopleth::testing
