// The bytes of a journal: a signature, then checksummed frames. The first frame is the header and
// each later one a record, a note or a list of entries. A shard is only the frames of records.
// README.md in this folder gives the format.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "hdf5_schema/layout.hpp"
#include "models/core/posix_file.hpp"

namespace isopleth {

inline constexpr std::string_view journal_signature_stem = "ISOPLETH JOURNAL ";
/// The number is the format's version.
inline constexpr std::string_view journal_signature = "ISOPLETH JOURNAL 2\n";
/// Version 1 is the same without entries.
inline constexpr std::string_view first_journal_signature = "ISOPLETH JOURNAL 1\n";

/// What a power cut can lose. A killed process loses nothing that it has written.
inline constexpr double sync_seconds = 2;

struct Record;

/// Enough to make the cube without the sweep.
struct JournalHeader {
  CubeLayout layout;
  Tiling tiling;

  /// A variable over all axes, for a whole tile.
  [[nodiscard]] std::vector<double> column_of(const Record& record, std::size_t variable) const;
};

/// The result of one work item: a whole tile, or the winner of one slice of a cell's candidates.
struct Record {
  Index item = 0;
  /// Decides between the slices of one cell.
  Standing standing{};
  StatusCounts counts{};
  /// For each reason.
  std::vector<Shortfall> nearest{};
  std::vector<Failure> failures{};
  /// One for each variable. It is empty where the variable lacks an axis and another tile has the
  /// same chunk.
  std::vector<Buffer> chunks{};
};

/// Where a record's frame is, and enough to tell it from any other.
struct Place {
  /// With `rank`, this names the shard. It is 0 for the ledger.
  std::uint64_t run = 0;
  std::uint64_t offset = 0, size = 0;
  std::uint32_t rank = 0, checksum = 0;

  [[nodiscard]] bool is_in_ledger() const { return run == 0; }
};

/// That an item's record is in a shard; or without a place, that the item was handed out.
struct Entry {
  Index item = 0;
  Place place{};

  [[nodiscard]] bool is_hand_out() const { return place.size == 0; }
};

/// Of a `Journal::Event`.
struct Note {
  std::string event;
  /// Since 1970.
  double seconds = 0;
};

Buffer encode_note(const Note& note);
Buffer encode_entries(std::span<const Entry> entries);
Buffer encode_header(const JournalHeader& header);
Buffer encode_record(const Record& record);

/// The frame at `offset`, unless it is torn or fails its checksum.
std::optional<Buffer> read_frame(const PosixFile& file, std::uint64_t offset);

/// Where the next whole frame after `offset` starts, if there is one.
std::optional<std::uint64_t> find_frame(const PosixFile& file, std::uint64_t offset);

std::uint32_t stated_checksum(const Buffer& frame);
Place place_in_ledger(const Buffer& frame, std::uint64_t offset);

/// A note, the item of a record, or entries.
std::variant<Note, Index, std::vector<Entry>> identify(const Buffer& frame);
JournalHeader decode_header(const Buffer& frame);
Record decode_record(const Buffer& frame);

}  // namespace isopleth
