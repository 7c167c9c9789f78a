#include "hdf5_schema/chunk_codec.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <libdeflate.h>

namespace isopleth {

static_assert(std::endian::native == std::endian::little, "cubes and journals are little-endian");

namespace {

template <class Stored>
using Bits =
    std::conditional_t<std::is_same_v<Stored, double>, std::uint64_t,
                       std::conditional_t<std::is_same_v<Stored, float>, std::uint32_t, Stored>>;

template <class Action>
auto with_type_of(Encoding encoding, Action action) {
  switch (encoding) {
    case Encoding::float32:
      return action(float{});
    case Encoding::uint8:
      return action(std::uint8_t{});
    case Encoding::uint16:
      return action(std::uint16_t{});
    case Encoding::uint32:
      return action(std::uint32_t{});
    case Encoding::float64:
      break;
  }
  return action(double{});
}

template <class Stored>
void unshuffle(const std::uint8_t* shuffled, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Bits<Stored> bits = 0;
    for (std::size_t byte = 0; byte < sizeof(Stored); ++byte)
      bits |=
          static_cast<Bits<Stored>>(Bits<Stored>{shuffled[byte * values.size() + i]} << (8 * byte));
    values[i] = std::bit_cast<Stored>(bits);
  }
}

/// Whether a sample of the bytes is about as evenly spread as random ones would be.
bool is_evenly_spread(std::span<const std::uint8_t> bytes) {
  constexpr std::size_t samples = 2048;
  // An odd step, so as not to keep to one position along an axis whose length is a power of two.
  const std::size_t step = (bytes.size() / samples - 1) | 1;
  std::array<std::size_t, 256> counts{};
  std::size_t equal_pairs = 0;
  for (std::size_t i = 0; i < samples; ++i) equal_pairs += counts[bytes[i * step]]++;
  constexpr std::size_t by_chance = samples * (samples - 1) / 2 / 256;
  return equal_pairs < by_chance * 3 / 2;
}

/// Whether deflate would find matches worth having. Only the places of a few byte values are looked
/// at: a string that repeats has them at the same spots each time, and `memchr` finds them fast.
bool has_repeats(std::span<const std::uint8_t> bytes) {
  constexpr std::ptrdiff_t window = 1 << 15;
  constexpr int table_bits = 10;
  constexpr std::uint32_t golden_ratio = 0x9e3779b1;
  std::array<const std::uint8_t*, 1 << table_bits> latest{};
  const std::uint8_t* const end = &bytes.back() - sizeof(std::uint32_t);
  std::size_t places = 0;
  std::size_t repeats = 0;
  for (const std::uint8_t anchor : {bytes[bytes.size() / 3], bytes[bytes.size() / 3 * 2 + 1]}) {
    latest.fill(nullptr);
    for (const std::uint8_t* at = bytes.data(); at < end; ++at, ++places) {
      at = static_cast<const std::uint8_t*>(
          std::memchr(at, anchor, static_cast<std::size_t>(end - at)));
      if (at == nullptr) break;
      std::uint32_t word = 0;
      std::memcpy(&word, at, sizeof word);
      const std::uint8_t* before =
          std::exchange(latest[word * golden_ratio >> (32 - table_bits)], at);
      if (before != nullptr && at - before <= window && std::memcmp(before, at, sizeof word) == 0)
        ++repeats;
    }
  }
  return repeats * 10 > places;
}

/// The low bytes of measured numbers mostly are. Deflate would spend most of its time on them, and
/// then store them as they are.
bool is_noise(std::span<const std::uint8_t> plane) {
  constexpr std::size_t least_judged = 8192;
  return plane.size() >= least_judged && is_evenly_spread(plane) && !has_repeats(plane);
}

/// RFC 1951, 3.2.4: blocks without compression, none of them the last.
void append_stored_blocks(std::span<const std::uint8_t> bytes, Buffer& stream) {
  constexpr std::size_t longest_block = 0xffff;
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), longest_block);
    for (const std::size_t byte : {std::size_t{0}, size, size >> 8, ~size, ~size >> 8})
      stream.push_back(static_cast<std::uint8_t>(byte));
    stream.insert(stream.end(), bytes.data(), bytes.data() + size);
    bytes = bytes.subspan(size);
  }
}

}  // namespace

ChunkEncoder::ChunkEncoder()
    : compressor_(libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor) {
  if (!compressor_) throw std::bad_alloc();
}

/// A zlib stream (RFC 1950), with the first `noise` bytes left as they are.
Buffer ChunkEncoder::deflate(std::span<const std::uint8_t> bytes, std::size_t noise) {
  const std::span rest = bytes.subspan(noise);
  // It only grows, since growing fills it.
  compressed_.resize(std::max(compressed_.size(),
                              libdeflate_deflate_compress_bound(compressor_.get(), rest.size())));
  const std::size_t size = libdeflate_deflate_compress(compressor_.get(), rest.data(), rest.size(),
                                                       compressed_.data(), compressed_.size());
  // Deflate with a window of 32 KiB, at the fastest level.
  Buffer stream = {0x78, 0x01};
  constexpr std::size_t framing = 16;
  stream.reserve(noise + noise / 8192 + size + framing);
  append_stored_blocks(bytes.first(noise), stream);
  stream.insert(stream.end(), compressed_.data(), compressed_.data() + size);
  const std::uint32_t checksum = libdeflate_adler32(1, bytes.data(), bytes.size());
  for (const int shift : {24, 16, 8, 0})
    stream.push_back(static_cast<std::uint8_t>(checksum >> shift));
  return stream;
}

Buffer ChunkEncoder::encode(std::span<const std::uint8_t> codes) { return deflate(codes, 0); }

/// The first byte of every value, then the second, and so on: exponents end up side by side.
template <class Stored, class Value>
Buffer ChunkEncoder::shuffle_and_encode(std::span<const Value> values) {
  shuffled_.resize(values.size() * sizeof(Stored));
  std::uint8_t* next = shuffled_.data();
  for (std::size_t byte = 0; byte < sizeof(Stored); ++byte) {
    for (const Value value : values) {
      *next++ = static_cast<std::uint8_t>(std::bit_cast<Bits<Stored>>(static_cast<Stored>(value)) >>
                                          (8 * byte));
    }
  }
  std::size_t noise = 0;
  while (noise + values.size() < shuffled_.size() &&
         is_noise(std::span(shuffled_).subspan(noise, values.size())))
    noise += values.size();
  return deflate(shuffled_, noise);
}

Buffer ChunkEncoder::encode(std::span<const float> values) {
  return shuffle_and_encode<float>(values);
}

Buffer ChunkEncoder::encode(std::span<const double> values, Encoding encoding) {
  return with_type_of(encoding,
                      [&]<class Stored>(Stored) { return shuffle_and_encode<Stored>(values); });
}

void decode_chunk(const Buffer& chunk, Encoding encoding, std::span<double> values) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  with_type_of(encoding, [&]<class Stored>(Stored) {
    thread_local Buffer shuffled;
    shuffled.resize(values.size() * sizeof(Stored));
    if (libdeflate_zlib_decompress(decompressor.get(), chunk.data(), chunk.size(), shuffled.data(),
                                   shuffled.size(), nullptr) != LIBDEFLATE_SUCCESS)
      throw std::runtime_error("a chunk does not decompress");
    unshuffle<Stored>(shuffled.data(), values);
  });
}

}  // namespace isopleth
