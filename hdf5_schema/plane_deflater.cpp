#include "hdf5_schema/plane_deflater.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace isopleth {
namespace {

using Plane = std::span<const std::uint8_t>;

constexpr std::size_t window = 1 << 15;
constexpr std::size_t shortest_match = 4;
constexpr std::size_t longest_match = 258;
constexpr std::uint32_t end_of_block = 256;
constexpr int hash_bits = 14;

template <class Word>
Word word_at(const std::uint8_t* place) {
  Word word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

std::uint32_t hash_of(std::uint32_t word) {
  constexpr std::uint32_t golden_ratio = 0x9e3779b1;
  return word * golden_ratio >> (32 - hash_bits);
}

std::size_t common_length(const std::uint8_t* one, const std::uint8_t* other, std::size_t most) {
  std::size_t length = 0;
  for (; length + 8 <= most; length += 8) {
    const auto differing =
        word_at<std::uint64_t>(one + length) ^ word_at<std::uint64_t>(other + length);
    if (differing != 0) return length + static_cast<std::size_t>(std::countr_zero(differing)) / 8;
  }
  while (length < most && one[length] == other[length]) ++length;
  return length;
}

/// A length or a distance is coded as its range, and then its place within that (RFC 1951, 3.2.5).
struct Ranged {
  std::uint32_t symbol;
  BitString extra;
};

/// Ranges double in size after every 2^`group_bits` of them.
Ranged range_of(std::uint32_t value, std::uint32_t group_bits) {
  const auto width = static_cast<std::uint32_t>(std::bit_width(value | 1U << group_bits));
  const std::uint32_t extra = width - group_bits - 1;
  return {(extra << group_bits) + (value >> extra), {value & ((1U << extra) - 1), extra}};
}

Ranged length_range(std::uint32_t length) {
  if (length == longest_match) return {285, {}};
  Ranged range = range_of(length - 3, 2);
  range.symbol += end_of_block + 1;
  return range;
}

Ranged distance_range(std::uint32_t distance) { return range_of(distance - 1, 1); }

/// Whether a sample of the bytes is about as evenly spread as random ones would be.
bool is_evenly_spread(Plane plane) {
  const std::size_t samples = std::min<std::size_t>(2048, plane.size());
  // An odd step, so as not to keep to one position along an axis whose length is a power of two.
  const std::size_t step = (plane.size() / samples - 1) | 1;
  std::array<std::size_t, 256> counts{};
  std::size_t equal_pairs = 0;
  for (std::size_t i = 0; i < samples; ++i) equal_pairs += counts[plane[i * step]]++;
  const std::size_t by_chance = samples * (samples - 1) / 2 / counts.size();
  return equal_pairs < by_chance * 5 / 4;
}

/// RFC 1951, 3.2.4.
void write_stored(Plane plane, bool is_last, BitWriter& stream) {
  constexpr std::size_t longest_block = 0xffff;
  while (!plane.empty()) {
    const auto size = static_cast<std::uint32_t>(std::min(plane.size(), longest_block));
    stream.write({is_last && size == plane.size(), 3});
    stream.align();
    stream.write({size | ~size << 16, 32});
    stream = BitWriter(std::copy_n(plane.data(), size, stream.align()));
    plane = plane.subspan(size);
  }
}

/// RFC 1951, 3.2.7. The lengths of the two codes are themselves in a code, here always the same.
void write_codes(const std::vector<BitString>& literals, const std::vector<BitString>& distances,
                 BitWriter& stream) {
  static constexpr std::array<std::uint32_t, 19> lengths = {4, 4, 5, 5, 4, 4, 4, 4, 4, 4,
                                                            4, 4, 4, 5, 5, 5, 5, 4, 4};
  static const std::vector<BitString> code = canonical_code(lengths);
  stream.write({static_cast<std::uint32_t>(literals.size() - 257), 5});
  stream.write({static_cast<std::uint32_t>(distances.size() - 1), 5});
  stream.write({lengths.size() - 4, 4});
  for (const std::size_t symbol :
       {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15})
    stream.write({lengths.at(symbol), 3});
  for (const std::vector<BitString>* described : {&literals, &distances}) {
    for (auto next = described->begin(); next != described->end();) {
      const auto used =
          std::find_if(next, described->end(), [](BitString one) { return one.length > 0; });
      const auto unused = static_cast<std::uint32_t>(std::min<std::ptrdiff_t>(used - next, 138));
      if (unused < 3) {
        stream.write(code[next++->length]);
        continue;
      }
      stream.add(code[unused < 11 ? 17 : 18]);
      stream.write(unused < 11 ? BitString{unused - 3, 3} : BitString{unused - 11, 7});
      next += unused;
    }
  }
}

}  // namespace

std::size_t PlaneDeflater::find_matches(Plane plane) {
  seen_.assign(1 << hash_bits, 0);
  matches_.clear();
  std::uint16_t* const seen = seen_.data();
  const std::uint8_t* const bytes = plane.data();
  std::size_t covered = 0;
  std::size_t last_distance = 1;
  std::uint32_t misses = 0;
  for (std::size_t at = 1, unmatched = 0; at + shortest_match <= plane.size();) {
    const auto word = word_at<std::uint32_t>(bytes + at);
    const std::uint32_t hash = hash_of(word);
    std::size_t distance = static_cast<std::uint16_t>(at - seen[hash]);
    seen[hash] = static_cast<std::uint16_t>(at);
    // A grid repeats itself at the same few distances.
    const bool repeats = word == word_at<std::uint32_t>(bytes + at - last_distance);
    const bool is_seen =
        distance - 1 < window && word == word_at<std::uint32_t>(bytes + at - distance);
    if (!repeats && !is_seen) {
      // The longer nothing has matched, the longer the stride; it varies, so as to miss no period.
      at += 1 + (hash_of(++misses) & std::min<std::size_t>((at - unmatched) / 32, 63));
      continue;
    }
    const std::size_t most = std::min(longest_match, plane.size() - at);
    std::size_t length = is_seen ? common_length(bytes + at, bytes + at - distance, most) : 0;
    if (repeats && length < most) {
      const std::size_t repeated = common_length(bytes + at, bytes + at - last_distance, most);
      if (repeated > length) {
        length = repeated;
        distance = last_distance;
      }
    }
    while (at > unmatched && at > distance && bytes[at - 1] == bytes[at - 1 - distance]) {
      --at;
      length = std::min(length + 1, longest_match);
    }
    matches_.push_back({static_cast<std::uint32_t>(at - unmatched),
                        static_cast<std::uint16_t>(length), static_cast<std::uint16_t>(distance)});
    covered += length;
    unmatched = at += length;
    last_distance = distance;
    // Of a match, only the end is remembered: what ended this run may end another.
    for (std::size_t end = at - 3; end < at && end + shortest_match <= plane.size(); ++end)
      seen[hash_of(word_at<std::uint32_t>(bytes + end))] = static_cast<std::uint16_t>(end);
  }
  return covered;
}

void PlaneDeflater::write_coded(Plane plane, bool is_last, BitWriter& stream) const {
  std::array<std::uint32_t, 286> literal_counts{};
  std::array<std::uint32_t, 30> distance_counts{};
  const std::uint8_t* next = plane.data();
  const std::uint8_t* const end = next + plane.size();
  for (const auto [literals, length, distance] : matches_) {
    for (const std::uint8_t byte : Plane(next, literals)) ++literal_counts[byte];
    ++literal_counts[length_range(length).symbol];
    ++distance_counts[distance_range(distance).symbol];
    next += literals + length;
  }
  for (const std::uint8_t byte : Plane(next, end)) ++literal_counts[byte];
  ++literal_counts[end_of_block];
  const std::vector<BitString> literal_code = huffman_code(literal_counts);
  const std::vector<BitString> distance_code = huffman_code(distance_counts);

  constexpr std::uint32_t dynamic_codes = 2;
  stream.write({(is_last ? 1 : 0) | dynamic_codes << 1, 3});
  write_codes(literal_code, distance_code, stream);
  // A local copy stays in registers.
  BitWriter bits = stream;
  next = plane.data();
  const auto write_literals = [&, code = literal_code.data()](std::size_t count) {
    for (; count >= 4; count -= 4) {
      for (int i = 0; i < 4; ++i) bits.add(code[*next++]);
      bits.flush();
    }
    for (; count > 0; --count) bits.add(code[*next++]);
    bits.flush();
  };
  for (const auto [literals, length, distance] : matches_) {
    write_literals(literals);
    const Ranged how_long = length_range(length);
    const Ranged how_far = distance_range(distance);
    bits.add(literal_code[how_long.symbol]);
    bits.add(how_long.extra);
    bits.add(distance_code[how_far.symbol]);
    bits.write(how_far.extra);
    next += length;
  }
  write_literals(static_cast<std::size_t>(end - next));
  bits.write(literal_code[end_of_block]);
  stream = bits;
}

Plane PlaneDeflater::deflate(Plane bytes, std::size_t plane_size) {
  // No byte takes more than 14 bits, and no plane's codes more than 256 bytes.
  stream_.resize(std::max(stream_.size(), 2 * bytes.size() + 256 * (bytes.size() / plane_size)));
  BitWriter stream(stream_.data());
  for (; !bytes.empty(); bytes = bytes.subspan(plane_size)) {
    const Plane plane = bytes.first(plane_size);
    const bool is_last = bytes.size() == plane_size;
    if (find_matches(plane) < plane_size / 32 && is_evenly_spread(plane)) {
      write_stored(plane, is_last, stream);
    } else {
      write_coded(plane, is_last, stream);
    }
  }
  return {stream_.data(), stream.align()};
}

}  // namespace isopleth
