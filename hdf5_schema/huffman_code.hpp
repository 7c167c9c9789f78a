// Deflate's Huffman codes, and the stream of bits that they go into (RFC 1951, 3.1.1 and 3.2.2).
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace isopleth {

/// The first to be written is the lowest.
struct BitString {
  std::uint32_t bits = 0;
  std::uint32_t length = 0;
};

/// So that four codes fit between two flushes.
inline constexpr std::uint32_t longest_huffman_code = 14;

/// For each symbol; of length 0 where it never occurs. The code is complete, as zlib demands.
std::vector<BitString> huffman_code(std::span<const std::uint32_t> counts);
std::vector<BitString> canonical_code(std::span<const std::uint32_t> lengths);

/// Writes up to 8 bytes past what it has been given.
class BitWriter {
 public:
  explicit BitWriter(std::uint8_t* start) : next_(start) {}

  /// At most 56 bits between two flushes.
  void add(BitString string) {
    pending_ |= std::uint64_t{string.bits} << count_;
    count_ += string.length;
  }

  void flush() {
    std::memcpy(next_, &pending_, sizeof pending_);
    next_ += count_ / 8;
    pending_ >>= count_ / 8 * 8;
    count_ %= 8;
  }

  void write(BitString string) {
    add(string);
    flush();
  }

  /// Fills the last byte, and returns the end.
  std::uint8_t* align() {
    write({0, -count_ % 8});
    return next_;
  }

 private:
  std::uint8_t* next_;
  std::uint64_t pending_ = 0;
  std::uint32_t count_ = 0;
};

}  // namespace isopleth
