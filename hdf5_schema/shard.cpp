#include "hdf5_schema/shard.hpp"

#include <condition_variable>
#include <utility>

#include <fmt/core.h>

namespace isopleth {

std::filesystem::path shards_path(const std::filesystem::path& journal) {
  return journal.string() + ".shards";
}

std::filesystem::path shard_folder(const std::filesystem::path& journal, std::uint64_t run) {
  return shards_path(journal) / fmt::format("run-{:016x}", run);
}

std::filesystem::path shard_path(const std::filesystem::path& journal, const Place& place) {
  return shard_folder(journal, place.run) / std::to_string(place.rank);
}

std::vector<std::filesystem::path> shard_folders(const std::filesystem::path& journal) {
  const std::size_t length = shard_folder(journal, 0).filename().string().size();
  std::vector<std::filesystem::path> folders;
  std::error_code not_there;
  for (const auto& entry : std::filesystem::directory_iterator(shards_path(journal), not_there)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("run-") && name.size() == length &&
        name.find_first_not_of("0123456789abcdef", name.find('-') + 1) == std::string::npos)
      folders.push_back(entry.path());
  }
  return folders;
}

ShardWriter::ShardWriter(std::filesystem::path folder, std::uint32_t rank)
    : folder_(std::move(folder)), rank_(rank) {}

void ShardWriter::create() {
  try {
    file_.emplace(folder_ / std::to_string(rank_), PosixFile::Access::create_new);
    sync_name(file_->path());
  } catch (const std::system_error&) {
    file_.reset();
    return;
  }
  syncer_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any alarm;
    for (bool is_last = false; !is_last;) {
      alarm.wait_for(lock, stop, std::chrono::duration<double>(sync_seconds), [] { return false; });
      is_last = stop.stop_requested();
      sync();
    }
  });
}

std::optional<Place> ShardWriter::store(const Buffer& frame) {
  if (folder_.empty() || frame.size() < least_sharded_bytes) return std::nullopt;
  Place place{.size = frame.size(), .rank = rank_, .checksum = stated_checksum(frame)};
  {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (!std::exchange(has_tried_, true)) create();
    if (!file_) return std::nullopt;
    place.offset = std::exchange(end_, end_ + frame.size());
  }
  file_->write(place.offset, frame);
  file_->publish();
  is_unsynced_ = true;
  return place;
}

void ShardWriter::sync() noexcept {
  try {
    if (file_->is_deleted())
      throw std::runtime_error(
          fmt::format("{}, a shard of the journal, was deleted during the run; the same command "
                      "computes again what it held",
                      file_->path().string()));
    if (is_unsynced_.exchange(false)) file_->sync();
  } catch (const std::exception&) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
  }
}

void ShardWriter::close() noexcept {
  std::jthread joined;
  const std::scoped_lock lock(mutex_);
  has_tried_ = true;
  joined = std::move(syncer_);
}

}  // namespace isopleth
