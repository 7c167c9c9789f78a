#include "hdf5_schema/journal_format.hpp"

#include <algorithm>
#include <cstring>

#include <libdeflate.h>

#include "hdf5_schema/chunk_codec.hpp"
#include "hdf5_schema/layout_json.hpp"
#include "models/core/text.hpp"

namespace isopleth {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grid, space, tile)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tiling, cells, candidates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JournalHeader, layout, tiling)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standing, tier, score, candidate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, event, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, item, standing, counts, nearest, failures)

namespace {

constexpr std::uint64_t largest_frame = std::uint64_t{1} << 29;

struct Prefix {
  /// CRC-32 of all that follows it in the frame.
  std::uint32_t checksum;
  std::uint32_t description_size;
  std::uint64_t frame_size;
};
static_assert(sizeof(Prefix) == 16);

std::uint32_t checksum_of(const Buffer& frame) {
  constexpr std::size_t skipped = sizeof(Prefix::checksum);
  return libdeflate_crc32(0, frame.data() + skipped, frame.size() - skipped);
}

Prefix prefix_of(const Buffer& frame) {
  Prefix prefix{};
  std::memcpy(&prefix, frame.data(), sizeof prefix);
  return prefix;
}

/// Entries are many, so they are stored as they lie in memory, under a description that is empty.
static_assert(sizeof(Entry) == 40 && std::has_unique_object_representations_v<Entry>);
constexpr std::uint8_t empty_cbor_map = 0xa0;

Buffer make_frame(const Buffer& description, const std::vector<Buffer>& chunks = {}) {
  Prefix prefix{.description_size = static_cast<std::uint32_t>(description.size()),
                .frame_size = sizeof(Prefix) + description.size()};
  for (const Buffer& chunk : chunks) prefix.frame_size += chunk.size();
  Buffer frame(sizeof(Prefix));
  frame.reserve(prefix.frame_size);
  frame.insert(frame.end(), description.begin(), description.end());
  for (const Buffer& chunk : chunks) frame.insert(frame.end(), chunk.begin(), chunk.end());
  std::memcpy(frame.data(), &prefix, sizeof prefix);
  prefix.checksum = checksum_of(frame);
  std::memcpy(frame.data(), &prefix, sizeof prefix);
  return frame;
}

nlohmann::json description_of(const Buffer& frame) {
  const std::uint8_t* start = frame.data() + sizeof(Prefix);
  return nlohmann::json::from_cbor(start, start + prefix_of(frame).description_size);
}

}  // namespace

std::vector<double> JournalHeader::column_of(const Record& record, std::size_t variable) const {
  std::vector<double> values(volume(tiling.cells.tile));
  decode_chunk(record.chunks.at(variable), layout.variables[variable].encoding(), values);
  return values;
}

Buffer encode_note(const Note& note) { return make_frame(nlohmann::json::to_cbor(note)); }

Buffer encode_entries(std::span<const Entry> entries) {
  std::vector<Buffer> body(1, Buffer(entries.size_bytes()));
  std::memcpy(body.front().data(), entries.data(), entries.size_bytes());
  return make_frame({empty_cbor_map}, body);
}

Buffer encode_header(const JournalHeader& header) {
  return make_frame(nlohmann::json::to_cbor(header));
}

Buffer encode_record(const Record& record) {
  nlohmann::json description = record;
  for (const Buffer& chunk : record.chunks) description["chunk_sizes"].push_back(chunk.size());
  return make_frame(nlohmann::json::to_cbor(description), record.chunks);
}

std::optional<Buffer> read_frame(const PosixFile& file, std::uint64_t offset) {
  Buffer frame(sizeof(Prefix));
  if (!file.read(offset, frame)) return std::nullopt;
  const Prefix prefix = prefix_of(frame);
  if (prefix.frame_size < sizeof(Prefix) + prefix.description_size ||
      prefix.frame_size > std::min(largest_frame, file.size() - offset)) {
    return std::nullopt;
  }
  frame.resize(prefix.frame_size);
  if (!file.read(offset, frame) || checksum_of(frame) != prefix.checksum) return std::nullopt;
  return frame;
}

std::optional<std::uint64_t> find_frame(const PosixFile& file, std::uint64_t offset) {
  constexpr std::uint64_t block_size = 1 << 20;
  const std::uint64_t size = file.size();
  for (Buffer block; ++offset + sizeof(Prefix) < size;
       offset += block.size() - sizeof(Prefix) - 1) {
    block.resize(std::min(block_size, size - offset));
    if (!file.read(offset, block)) break;
    for (std::size_t i = 0; i + sizeof(Prefix) < block.size(); ++i) {
      Prefix prefix{};
      std::memcpy(&prefix, &block[i], sizeof prefix);
      constexpr int cbor_map = 5;
      const bool is_plausible = prefix.frame_size < largest_frame && prefix.description_size > 0 &&
                                prefix.description_size < prefix.frame_size &&
                                block[i + sizeof prefix] >> 5 == cbor_map;
      if (is_plausible && read_frame(file, offset + i)) return offset + i;
    }
  }
  return std::nullopt;
}

std::uint32_t stated_checksum(const Buffer& frame) { return prefix_of(frame).checksum; }

Place place_in_ledger(const Buffer& frame, std::uint64_t offset) {
  return {.offset = offset, .size = frame.size(), .checksum = stated_checksum(frame)};
}

std::variant<Note, Index, std::vector<Entry>> identify(const Buffer& frame) {
  const nlohmann::json description = description_of(frame);
  if (description.empty()) {
    const auto body = std::span(frame).subspan(sizeof(Prefix) + prefix_of(frame).description_size);
    std::vector<Entry> entries(body.size() / sizeof(Entry));
    for (std::size_t i = 0; i < entries.size(); ++i)
      std::memcpy(&entries[i], &body[i * sizeof(Entry)], sizeof(Entry));
    return entries;
  }
  if (description.contains("event")) return description.get<Note>();
  return description.at("item").get<Index>();
}

JournalHeader decode_header(const Buffer& frame) {
  auto header = description_of(frame).get<JournalHeader>();
  header.layout.check();
  const auto is_sound = [](const Grid& grid) {
    return grid.space.size() == grid.tile.size() && !index_of(grid.space, Index{0}) &&
           !index_of(grid.tile, Index{0}) && grid.size() > 0;
  };
  if (header.tiling.cells.space != header.layout.shape() || !is_sound(header.tiling.cells) ||
      !is_sound(header.tiling.candidates))
    throw std::runtime_error("its tiles do not match its axes");
  return header;
}

Record decode_record(const Buffer& frame) {
  const nlohmann::json description = description_of(frame);
  auto record = description.get<Record>();
  std::span rest = std::span(frame).subspan(sizeof(Prefix) + prefix_of(frame).description_size);
  for (const std::size_t size : description.value("chunk_sizes", std::vector<std::size_t>{})) {
    if (size > rest.size()) throw std::runtime_error("a journal record is shorter than its chunks");
    record.chunks.emplace_back(rest.data(), rest.data() + size);
    rest = rest.subspan(size);
  }
  return record;
}

}  // namespace isopleth
