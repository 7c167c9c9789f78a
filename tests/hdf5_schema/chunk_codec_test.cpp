#include "hdf5_schema/chunk_codec.hpp"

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
  for (const std::size_t size : {1, 8191, 8192, 32767, 32768, 65535, 65536}) {
    const std::vector<double> values = mantissas(size, size);
    const Buffer chunk = ChunkEncoder().encode(values, Encoding::float32);
    std::vector<double> decoded(size);
    decode_chunk(chunk, Encoding::float32, decoded);
    EXPECT_TRUE(decoded == values) << size;
    // Each value has 23 random bits.
    EXPECT_LT(chunk.size(), 3 * size + 600);
  }
}

TEST(ChunkCodec, NoiseThatRepeatsIsStillCompressed) {
  constexpr std::size_t size = 60'000;
  for (const std::size_t period : {7, 576, 4096, 20'000})
    EXPECT_LT(ChunkEncoder().encode(mantissas(size, period), Encoding::float32).size(),
              3 * period + size / 2)
        << period;
}

}  // namespace
}  // namespace isopleth::testing
