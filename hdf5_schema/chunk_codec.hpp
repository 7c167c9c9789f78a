// Chunks that HDF5's shuffle and deflate filters read. Workers compress, and the
// bytes pass unopened through the journal into the cube.
#pragma once

#include <memory>
#include <span>

#include "hdf5_schema/layout.hpp"
#include "hdf5_schema/plane_deflater.hpp"

struct libdeflate_compressor;

namespace isopleth {

inline constexpr int deflate_level = 1;

class ChunkEncoder {
 public:
  ChunkEncoder();

  Buffer encode(std::span<const std::uint8_t> codes);
  Buffer encode(std::span<const float> values);

  /// Converts to `encoding` first.
  Buffer encode(std::span<const double> values, Encoding encoding);

 private:
  Buffer deflate(std::span<const std::uint8_t> bytes, std::size_t plane_size);
  template <class Stored, class Value>
  Buffer shuffle_and_encode(std::span<const Value> values);

  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
  Buffer shuffled_;
  PlaneDeflater planes_;
};

/// Fills `values`, which has the size of the chunk. Throws if the chunk is damaged.
void decode_chunk(const Buffer& chunk, Encoding encoding, std::span<double> values);

}  // namespace isopleth
