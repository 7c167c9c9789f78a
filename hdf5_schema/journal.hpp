// Results are never written into HDF5 in place, where a kill can destroy what was committed. They
// go into a journal, and the cube is made from that in one go at the end. `CUBE.journal` is its
// ledger, which only the master writes: it has each record, or the record's place in a shard.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "hdf5_schema/journal_format.hpp"

namespace isopleth {

/// Beside the real file, so that two names of one cube meet at one lock.
std::filesystem::path journal_path(const std::filesystem::path& cube);

/// A record is not where the ledger says.
struct LostRecord : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Journal {
 public:
  /// A run began its work, ended it cleanly, or saw a cell crash a child process.
  enum class Event { start, end, crash };

  /// The latest run's time at work.
  struct Session {
    double start_seconds = no_value;
    Index evaluations = 0;
  };

  /// For reading, even while a run appends.
  static Journal open(const std::filesystem::path& path);

  /// For writing; creates an empty one if need be. Throws an `InputError` if another writer has it.
  static Journal lock(const std::filesystem::path& path);

  /// Throws an `InputError` if the file is something else.
  void load_header();
  /// Also finds the records, past any that are damaged. One in a shard counts only once it has been
  /// read and has passed its checksum.
  void load();

  /// Whether a run has written its header.
  [[nodiscard]] bool started() const { return end_ > 0; }
  [[nodiscard]] const JournalHeader& header() const { return header_; }
  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  /// Of the ledger; and of all records, wherever they are.
  [[nodiscard]] std::uint64_t size() const { return end_; }
  [[nodiscard]] std::uint64_t record_bytes() const;
  [[nodiscard]] bool has(Index item) const { return places_.contains(item); }
  [[nodiscard]] Index items_missing() const { return header_.tiling.items() - places_.size(); }
  [[nodiscard]] Index evaluations_done() const;
  [[nodiscard]] std::set<Index> items() const;
  [[nodiscard]] Record record_of(Index item) const;

  /// For the user: what `load` could not find.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] const Session& session() const { return session_; }
  /// The items that were out when a run died, and that have no record yet.
  [[nodiscard]] const std::set<Index>& suspects() const { return suspects_; }
  [[nodiscard]] bool has_crashing_cell() const { return has_crashing_cell_; }

  /// For one that is open for reading.
  [[nodiscard]] bool is_being_written() const { return file_.is_locked(); }

  /// Visits, in order, the record of each finished tile: of a sliced one, the winner's. Other
  /// threads read, check and merge the records ahead. Throws a `LostRecord`.
  void for_each_tile(const std::function<void(Record)>& visit) const;

  /// Discards whatever the file and its shards hold.
  void start(JournalHeader header);
  /// Drops what `load` could not read, so that new records follow the last good one.
  void resume();
  /// Makes a folder for this run's shards. The path is empty if there can be none.
  std::filesystem::path open_shards();

  /// Takes the bytes of `encode_record`. A second record of one item is dropped.
  void append(Index item, const Buffer& frame);
  /// That a worker has put the record in its shard; and that the item is about to go to a worker.
  /// These reach the file together, at the next `commit`.
  void enter(Index item, Place place);
  void enter_hand_out(Index item) { uncommitted_.push_back({item}); }
  void commit();
  void note(Event event);
  void sync();

  /// Throws, with the cause, if the writer's files have been deleted, moved or replaced.
  void check_in_place() const;
  /// With its shards; but nothing that has taken its place.
  void remove() const;

 private:
  using Places = std::map<Index, Place>;

  explicit Journal(PosixFile file) : file_(std::move(file)) {}

  [[nodiscard]] bool has_signature() const;
  void take_in_records(const std::vector<Entry>& entries, std::size_t first_of_session);
  [[nodiscard]] std::optional<Buffer> frame_at(const Place& place) const;
  [[nodiscard]] std::vector<Record> read_tiles(Places::const_iterator first,
                                               Places::const_iterator last) const;
  void write(const Buffer& frame);
  [[noreturn]] void fail_as_displaced() const;

  PosixFile file_;
  JournalHeader header_;
  Places places_;
  std::uint64_t end_ = 0;
  std::vector<std::string> warnings_;
  Session session_;
  std::set<Index> suspects_;
  bool has_crashing_cell_ = false;

  /// The name of this run's folder of shards, if it has one.
  std::uint64_t run_ = 0;
  std::vector<Entry> uncommitted_;
  bool is_unsynced_ = false;
  /// The last note written. Its time tells this file's contents from any other's.
  Buffer mark_;
  std::uint64_t mark_offset_ = 0;
};

}  // namespace isopleth
