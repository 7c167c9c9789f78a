#include "hdf5_schema/chunk_codec.hpp"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace isopleth::testing {
namespace {

/// Random numbers from 1 to 2, which start over after `period` of them.
std::vector<double> mantissas(std::size_t size, std::size_t period) {
  std::mt19937 random(1);
  std::vector<double> values(size);
  for (std::size_t i = 0; i < size; ++i)
    values[i] = i < period ? 1 + std::ldexp(random() >> 9, -23) : values[i - period];
  return values;
}

TEST(ChunkCodec, NoiseComesBackWholeAtEverySizeOfStoredBlock) {
  for (const std::size_t size : {1, 4095, 4096, 65535, 65536, 131070}) {
    const std::vector<double> values = mantissas(size, size);
    const Buffer chunk = ChunkEncoder().encode(values, Encoding::float32);
    std::vector<double> decoded(size);
    decode_chunk(chunk, Encoding::float32, decoded);
    EXPECT_TRUE(decoded == values) << size;
    // Each value has 23 random bits.
    EXPECT_LT(chunk.size(), 3 * size + size / 500 + 300);
  }
}

TEST(ChunkCodec, NoiseThatRepeatsIsStillCompressed) {
  constexpr std::size_t size = 60'000;
  for (const std::size_t period : {7, 576, 4096, 20'000})
    EXPECT_LT(ChunkEncoder().encode(mantissas(size, period), Encoding::float32).size(),
              3 * period + size / 2)
        << period;
}

/// Libdeflate, which decodes, has no code in common with the encoder of large chunks.
TEST(ChunkCodec, AnyMixOfNoiseRunsAndCopiesComesBackWhole) {
  std::mt19937 random(1);
  const auto of_any_size = [&](unsigned bits) { return 1 + random() % (2U << random() % bits); };
  ChunkEncoder encoder;
  for (int trial = 0; trial < 100; ++trial) {
    Buffer codes = {0};
    for (const std::size_t size = 4096 + of_any_size(17); codes.size() < size;) {
      const std::size_t distance = std::min(codes.size(), of_any_size(16));
      const std::size_t kinds = of_any_size(9);
      const bool is_copy = random() % 2 == 0;
      for (std::size_t left = of_any_size(12); left > 0; --left)
        codes.push_back(is_copy ? codes[codes.size() - distance]
                                : static_cast<std::uint8_t>(random() % kinds));
    }
    std::vector<double> decoded(codes.size());
    decode_chunk(encoder.encode(codes), Encoding::uint8, decoded);
    ASSERT_TRUE(std::ranges::equal(decoded, codes)) << trial;
  }
}

TEST(HuffmanCode, IsTheOneOfTheStandardsExample) {
  // RFC 1951, 3.2.2 gives 010 011 100 101 110 00 1110 1111; here the first bit is the lowest.
  std::vector<std::uint32_t> codes;
  for (const BitString code : canonical_code(std::vector<std::uint32_t>{3, 3, 3, 3, 3, 2, 4, 4}))
    codes.push_back(code.bits);
  EXPECT_EQ(codes, (std::vector<std::uint32_t>{0b010, 0b110, 0b001, 0b101, 0b011, 0, 0b0111, 15}));
}

TEST(HuffmanCode, IsCompleteAndShortEvenForFibonacciCounts) {
  for (std::vector<std::uint32_t> counts = {0, 1}; counts.size() < 32;
       counts.push_back(counts.back() + counts[counts.size() - 2])) {
    double kraft_sum = 0;
    for (const BitString code : huffman_code(counts)) {
      EXPECT_LE(code.length, longest_huffman_code);
      if (code.length > 0) kraft_sum += std::ldexp(1, -static_cast<int>(code.length));
    }
    EXPECT_EQ(kraft_sum, 1) << counts.size();
  }
}

}  // namespace
}  // namespace isopleth::testing
