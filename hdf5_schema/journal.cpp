#include "hdf5_schema/journal.hpp"

#include <algorithm>
#include <chrono>
#include <random>
#include <span>
#include <thread>

#include "hdf5_schema/shard.hpp"
#include "models/core/error.hpp"

namespace isopleth {
namespace {

constexpr std::array<const char*, 3> event_names = {"start", "end", "crash"};

/// Their parent goes too, unless something else is in it.
void remove_shards(const std::filesystem::path& journal,
                   const std::vector<std::filesystem::path>& folders) {
  std::error_code ignored;
  for (const std::filesystem::path& folder : folders) std::filesystem::remove_all(folder, ignored);
  if (std::filesystem::is_directory(std::filesystem::symlink_status(shards_path(journal), ignored)))
    std::filesystem::remove(shards_path(journal), ignored);
}

}  // namespace

std::filesystem::path journal_path(const std::filesystem::path& cube) {
  return follow_links(cube).string() + ".journal";
}

Journal Journal::open(const std::filesystem::path& path) {
  return Journal(PosixFile(path, PosixFile::Access::read));
}

Journal Journal::lock(const std::filesystem::path& path) {
  // A process that has just been killed may need a moment to let go.
  constexpr int attempts = 10;
  constexpr auto pause = std::chrono::milliseconds(20);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    PosixFile file(path, PosixFile::Access::create_or_update);
    if (file.try_lock()) return Journal(std::move(file));
    std::this_thread::sleep_for(pause);
  }
  throw InputError(
      "{} is locked by another run that is writing the same cube; wait for it, stop it, "
      "or choose another output (--force does not override this)",
      path.string());
}

std::uint64_t Journal::record_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [item, place] : places_) bytes += place.size;
  return bytes;
}

Index Journal::evaluations_done() const {
  Index done = 0;
  for (const auto& [item, place] : places_) done += header_.tiling.evaluations_in(item);
  return done;
}

std::set<Index> Journal::items() const {
  std::set<Index> all;
  for (const auto& [item, place] : places_) all.insert(all.end(), item);
  return all;
}

void Journal::start(JournalHeader header) {
  header_ = std::move(header);
  const Buffer frame = encode_header(header_);
  const Buffer signature(journal_signature.begin(), journal_signature.end());
  // The signature's last byte goes in after the header is safe. Until then the journal counts as
  // not started, so a kill here is never mistaken for damage.
  file_.truncate(0);
  remove_shards(path(), shard_folders(path()));
  file_.write(0, std::span(signature).first(signature.size() - 1));
  file_.write(signature.size(), frame);
  file_.sync();
  file_.write(0, signature);
  end_ = signature.size() + frame.size();
  sync_name(path());
}

void Journal::resume() {
  file_.truncate(end_);
  // One of an older version becomes one of this, since it is about to get entries.
  file_.write(0, Buffer(journal_signature.begin(), journal_signature.end()));
  is_unsynced_ = true;
}

std::filesystem::path Journal::open_shards() {
  std::random_device entropy;
  const std::uint64_t run = std::uniform_int_distribution<std::uint64_t>(1)(entropy);
  std::filesystem::path folder = shard_folder(path(), run);
  if (std::error_code refused; !std::filesystem::create_directories(folder, refused)) return {};
  sync_name(folder);
  sync_name(shards_path(path()));
  run_ = run;
  return folder;
}

void Journal::write(const Buffer& frame) {
  // A file that is copied over this one lands in the very file that is open here.
  if (file_.size() != end_) fail_as_displaced();
  file_.write(end_, frame);
  end_ += frame.size();
  is_unsynced_ = true;
}

void Journal::append(Index item, const Buffer& frame) {
  if (has(item)) return;
  write(frame);
  places_.emplace(item, place_in_ledger(frame, end_ - frame.size()));
  suspects_.erase(item);
}

void Journal::enter(Index item, Place place) {
  place.run = run_;
  if (places_.emplace(item, place).second) uncommitted_.push_back({item, place});
  suspects_.erase(item);
}

void Journal::commit() {
  if (uncommitted_.empty()) return;
  write(encode_entries(uncommitted_));
  uncommitted_.clear();
}

void Journal::note(Event event) {
  commit();
  Buffer frame = encode_note(
      {event_names.at(static_cast<std::size_t>(event)),
       std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count()});
  write(frame);
  mark_offset_ = end_ - frame.size();
  mark_ = std::move(frame);
  if (event == Event::crash) has_crashing_cell_ = true;
}

void Journal::sync() {
  commit();
  if (std::exchange(is_unsynced_, false)) file_.sync();
}

void Journal::check_in_place() const {
  Buffer found(mark_.size());
  if (!file_.is_in_place() || file_.size() != end_ || !file_.read(mark_offset_, found) ||
      found != mark_)
    fail_as_displaced();
  if (std::error_code gone; run_ != 0 && !std::filesystem::exists(shard_folder(path(), run_), gone))
    throw std::runtime_error(
        fmt::format("{}, which holds the journal's results, was deleted or moved during the run. "
                    "Put it back if you can; the same command computes whatever is missing",
                    shard_folder(path(), run_).string()));
}

void Journal::fail_as_displaced() const {
  std::error_code gone;
  if (std::filesystem::exists(path(), gone))
    throw std::runtime_error(
        fmt::format("{} was replaced or changed during the run, which has therefore stopped. What "
                    "is there now was left alone",
                    path().string()));
  // A working folder that has been deleted is still found as ".".
  const std::filesystem::path folder = std::filesystem::canonical(folder_of(path()), gone);
  throw std::runtime_error(fmt::format(
      "{}{} was deleted or moved during the run, which has therefore stopped. If it was moved, "
      "give the new place with -o and the run resumes",
      folder.empty() ? "the folder of " : "", path().string()));
}

void Journal::remove() const {
  if (!file_.is_in_place()) return;
  // Listed first: once the ledger has gone, another run may start here.
  const std::vector<std::filesystem::path> folders = shard_folders(path());
  std::filesystem::remove(path());
  remove_shards(path(), folders);
}

}  // namespace isopleth
