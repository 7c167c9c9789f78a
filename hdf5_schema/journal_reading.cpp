// How a `Journal` finds its records, checks them and reads them back.
#include <algorithm>
#include <span>

#include "hdf5_schema/journal.hpp"
#include "hdf5_schema/shard.hpp"
#include "hdf5_schema/task_queue.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// What the frames after the header say, with nothing checked against the shards.
struct LedgerContents {
  std::vector<Entry> records;
  /// Of the latest run.
  std::size_t first_record = 0;
  double start_seconds = no_value;
  std::set<Index> out;
  /// What earlier runs had out when they died.
  std::set<Index> abandoned;
  bool has_crashing_cell = false;

  void take_in(const Entry& entry) {
    if (entry.is_hand_out()) {
      out.insert(entry.item);
      return;
    }
    records.push_back(entry);
    out.erase(entry.item);
    abandoned.erase(entry.item);
  }

  void take_in(const Note& note) {
    if (note.event == "start") {
      abandoned.merge(out);
      first_record = records.size();
      start_seconds = note.seconds;
    }
    if (note.event == "crash") {
      has_crashing_cell = true;
    } else {
      out.clear();
    }
  }

  void take_in(const Buffer& frame, std::uint64_t offset) {
    const auto found = identify(frame);
    if (const auto* note = std::get_if<Note>(&found)) {
      take_in(*note);
    } else if (const auto* item = std::get_if<Index>(&found)) {
      take_in(Entry{*item, place_in_ledger(frame, offset)});
    } else {
      for (const Entry& entry : std::get<std::vector<Entry>>(found)) take_in(entry);
    }
  }
};

/// One that the user may have left behind is told apart from one that a power cut tore.
std::vector<std::string> describe_losses(const std::filesystem::path& journal,
                                         const std::vector<Entry>& lost) {
  std::map<std::filesystem::path, std::set<Index>> by_shard;
  for (const auto& [item, place] : lost) by_shard[shard_path(journal, place)].insert(item);
  std::vector<std::string> warnings;
  for (const bool is_there : {false, true}) {
    std::vector<std::string> names;
    std::set<Index> items;
    for (const auto& [shard, held] : by_shard) {
      if (std::error_code unknown; std::filesystem::exists(shard, unknown) != is_there) continue;
      names.push_back(shard);
      items.insert(held.begin(), held.end());
    }
    if (names.empty()) continue;
    const std::string where =
        names.front() +
        (names.size() > 1 ? " and " + counted(names.size() - 1, "other shard") : std::string());
    warnings.push_back(
        is_there
            ? fmt::format("warning: the journal lacks {}, torn or unreadable in {}; a run "
                          "computes what is lacking again",
                          counted(items.size(), "record"), where)
            : fmt::format("warning: the journal lacks {}, since it cannot find {}. If it was "
                          "copied or moved, bring its folder of shards to {}; otherwise a run "
                          "computes what is lacking again",
                          counted(items.size(), "record"), where, shards_path(journal).string()));
  }
  return warnings;
}

}  // namespace

/// False for a file whose `start` was cut short.
bool Journal::has_signature() const {
  Buffer bytes(std::min<std::uint64_t>(file_.size(), journal_signature.size()));
  if (!file_.read(0, bytes)) return false;
  std::string text(bytes.begin(), bytes.end());
  if (text.size() == journal_signature.size() && text.back() == '\0') text.pop_back();
  for (const std::string_view known : {journal_signature, first_journal_signature}) {
    if (known.starts_with(text)) return text == known;
  }
  throw InputError("{} {}", path().string(),
                   text.starts_with(journal_signature_stem) ? "was written by a newer Isopleth"
                                                            : "is not an Isopleth journal");
}

void Journal::load_header() {
  if (!has_signature()) return;
  const std::optional<Buffer> frame = read_frame(file_, journal_signature.size());
  if (!frame) throw InputError("{} has a damaged header", path().string());
  try {
    header_ = decode_header(*frame);
  } catch (const std::exception& error) {
    throw InputError("{} has a damaged header ({})", path().string(), error.what());
  }
  end_ = journal_signature.size() + frame->size();
}

void Journal::load() {
  load_header();
  if (!started()) return;
  LedgerContents ledger;
  Index damaged_places = 0;
  for (std::optional<std::uint64_t> offset = end_; offset;) {
    if (const std::optional<Buffer> frame = read_frame(file_, *offset)) {
      if (*offset > end_) ++damaged_places;
      ledger.take_in(*frame, *offset);
      offset = end_ = *offset + frame->size();
    } else {
      offset = find_frame(file_, *offset);
    }
  }
  session_ = {.start_seconds = ledger.start_seconds};
  take_in_records(ledger.records, ledger.first_record);
  if (damaged_places > 0)
    warnings_.push_back(
        fmt::format("warning: the journal is damaged in {}; a run computes again what was there",
                    counted(damaged_places, "place")));
  has_crashing_cell_ = ledger.has_crashing_cell;
  suspects_ = std::move(ledger.abandoned);
  suspects_.merge(ledger.out);
  std::erase_if(suspects_, [&](Index item) { return has(item) || item >= header_.tiling.items(); });
}

void Journal::take_in_records(const std::vector<Entry>& entries, std::size_t first_of_session) {
  places_.clear();
  std::vector<Entry> lost;
  TaskQueue<std::vector<bool>> checks;
  for (std::size_t started = 0, done = 0; done < entries.size();) {
    while (started < entries.size() && !checks.is_full()) {
      const std::size_t first = started;
      for (std::uint64_t bytes = 0; started < entries.size() && bytes < bytes_per_task;)
        bytes += entries[started++].place.size;
      checks.start([this, some = std::span(entries).subspan(first, started - first)] {
        std::vector<bool> are_whole;
        for (const auto& [item, place] : some)
          are_whole.push_back(place.is_in_ledger() || frame_at(place));
        return are_whole;
      });
    }
    for (const bool is_whole : checks.await_oldest()) {
      const bool is_of_session = done >= first_of_session;
      const Entry& entry = entries[done++];
      if (entry.item >= header_.tiling.items()) continue;
      if (!is_whole) {
        lost.push_back(entry);
      } else if (places_.emplace(entry.item, entry.place).second && is_of_session) {
        session_.evaluations += header_.tiling.evaluations_in(entry.item);
      }
    }
  }
  std::erase_if(lost, [&](const Entry& entry) { return has(entry.item); });
  warnings_ = describe_losses(path(), lost);
}

std::optional<Buffer> Journal::frame_at(const Place& place) const {
  std::optional<Buffer> frame;
  try {
    // Opened each time: there may be thousands, and only that makes NFS look for new bytes.
    frame = place.is_in_ledger()
                ? read_frame(file_, place.offset)
                : read_frame(PosixFile(shard_path(path(), place), PosixFile::Access::read),
                             place.offset);
  } catch (const std::system_error&) {
    if (place.is_in_ledger()) throw;
  }
  if (frame && (frame->size() != place.size || stated_checksum(*frame) != place.checksum))
    return std::nullopt;
  return frame;
}

Record Journal::record_of(Index item) const {
  const Place& place = places_.at(item);
  if (const std::optional<Buffer> frame = frame_at(place)) {
    Record record = decode_record(*frame);
    if (record.item == item) return record;
  }
  throw LostRecord(
      fmt::format("a record in {} is damaged or gone; run the sweep again to redo it",
                  (place.is_in_ledger() ? path() : shard_path(path(), place)).string()));
}

std::vector<Record> Journal::read_tiles(Places::const_iterator first,
                                        Places::const_iterator last) const {
  const Index slices = header_.tiling.candidates.size();
  std::vector<Record> tiles;
  Record winner;
  for (Index seen = 0; first != last; ++first) {
    if (first->first / slices != winner.item / slices) seen = 0;
    Record record = record_of(first->first);
    if (seen == 0 || record.standing < winner.standing) winner = std::move(record);
    if (++seen < slices) continue;
    tiles.push_back(std::exchange(winner, {}));
    seen = 0;
  }
  return tiles;
}

void Journal::for_each_tile(const std::function<void(Record)>& visit) const {
  const Index slices = header_.tiling.candidates.size();
  TaskQueue<std::vector<Record>> reads;
  for (auto next = places_.begin(); next != places_.end() || !reads.is_empty();) {
    while (next != places_.end() && !reads.is_full()) {
      const auto first = next;
      // A task takes whole tiles.
      Index tile = 0;
      for (std::uint64_t bytes = 0;
           next != places_.end() && (bytes < bytes_per_task || next->first / slices == tile);
           ++next) {
        tile = next->first / slices;
        bytes += next->second.size;
      }
      reads.start([this, first, next] { return read_tiles(first, next); });
    }
    for (Record& record : reads.await_oldest()) visit(std::move(record));
  }
}

}  // namespace isopleth
