#include "hdf5_schema/chunk_codec.hpp"

#include <bit>
#include <stdexcept>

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

}  // namespace

ChunkEncoder::ChunkEncoder()
    : compressor_(libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor) {
  if (!compressor_) throw std::bad_alloc();
}

/// A zlib stream (RFC 1950).
Buffer ChunkEncoder::deflate(std::span<const std::uint8_t> bytes, std::size_t plane_size) {
  // A code for each plane would outweigh a small one.
  constexpr std::size_t least_plane = 4096;
  if (plane_size < least_plane) {
    Buffer stream(libdeflate_zlib_compress_bound(compressor_.get(), bytes.size()));
    stream.resize(libdeflate_zlib_compress(compressor_.get(), bytes.data(), bytes.size(),
                                           stream.data(), stream.size()));
    return stream;
  }
  const std::span blocks = planes_.deflate(bytes, plane_size);
  const std::uint32_t checksum = libdeflate_adler32(1, bytes.data(), bytes.size());
  // Deflate with a window of 32 KiB, at the fastest level.
  Buffer stream = {0x78, 0x01};
  stream.reserve(stream.size() + blocks.size() + sizeof checksum);
  stream.insert(stream.end(), blocks.begin(), blocks.end());
  for (const int shift : {24, 16, 8, 0})
    stream.push_back(static_cast<std::uint8_t>(checksum >> shift));
  return stream;
}

Buffer ChunkEncoder::encode(std::span<const std::uint8_t> codes) {
  return deflate(codes, codes.size());
}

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
  return deflate(shuffled_, values.size());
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
