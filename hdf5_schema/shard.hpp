// The journal's store. Each rank appends its larger records to a file of its own, and the master's
// ledger holds only where they are. Every run of a journal has a new folder for these, so whatever
// is left of an earlier run can write nowhere that a later one reads.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "hdf5_schema/journal_format.hpp"

namespace isopleth {

/// A smaller record costs the ledger little more than its place would.
inline constexpr std::size_t least_sharded_bytes = 2048;

/// `CUBE.journal.shards`, the folder of a run within it, and the file of a rank within that.
std::filesystem::path shards_path(const std::filesystem::path& journal);
std::filesystem::path shard_folder(const std::filesystem::path& journal, std::uint64_t run);
std::filesystem::path shard_path(const std::filesystem::path& journal, const Place& place);

/// Of all that is in `shards_path`, the folders that runs made.
std::vector<std::filesystem::path> shard_folders(const std::filesystem::path& journal);

/// One for all the threads of a rank. It syncs in the background.
class ShardWriter {
 public:
  /// The file is made for the first record, and `folder` never: a rank that does not find it has no
  /// disk in common with the master.
  ShardWriter(std::filesystem::path folder, std::uint32_t rank);

  /// Nothing if the record had better be sent. The place lacks its `run`, which the master knows.
  /// Throws if the shard has been deleted, or cannot be written.
  std::optional<Place> store(const Buffer& frame);

  /// Syncs for the last time.
  void close() noexcept;

 private:
  void create();
  void sync() noexcept;

  std::filesystem::path folder_;
  std::uint32_t rank_;
  std::mutex mutex_;
  bool has_tried_ = false;
  std::optional<PosixFile> file_;
  std::uint64_t end_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> is_unsynced_ = false;
  std::jthread syncer_;
};

}  // namespace isopleth
