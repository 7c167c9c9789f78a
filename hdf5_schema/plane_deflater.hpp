// Deflate (RFC 1951) for shuffled numbers. Of their planes of bytes, the low ones are mostly noise
// and the high ones long runs, and a general compressor spends its time looking at every byte of
// both. This one strides through noise, leaps over runs, and gives each plane a code of its own.
#pragma once

#include "hdf5_schema/huffman_code.hpp"

namespace isopleth {

class PlaneDeflater {
 public:
  /// `bytes` is a whole number of planes. The stream is valid until the next call.
  std::span<const std::uint8_t> deflate(std::span<const std::uint8_t> bytes,
                                        std::size_t plane_size);

 private:
  /// So many bytes as they are, and then a copy of earlier ones.
  struct Match {
    std::uint32_t literals;
    std::uint16_t length, distance;
  };

  /// Returns how many bytes the matches cover.
  std::size_t find_matches(std::span<const std::uint8_t> plane);
  void write_coded(std::span<const std::uint8_t> plane, bool is_last, BitWriter& stream) const;

  /// By the hash of four bytes, where they were last seen; modulo 65,536.
  std::vector<std::uint16_t> seen_;
  std::vector<Match> matches_;
  std::vector<std::uint8_t> stream_;
};

}  // namespace isopleth
