// Reads a box that lies within one chunk without HDF5's filters, whose zlib is several times slower
// than libdeflate. Threads take turns to fetch its bytes, and inflate them side by side.
#pragma once

#include "hdf5_schema/h5.hpp"

namespace isopleth {

/// The library's lock, on a thread where it prints no errors of its own.
std::unique_lock<std::mutex> lock_to_read();

class ChunkReader {
 public:
  /// `dataset` must stay open.
  ChunkReader(hid_t dataset, Encoding encoding);

  /// False, with nothing read, if the box spans chunks or the chunk is not as a run writes it:
  /// another program may have packed the cube anew. The caller must not hold the library's lock.
  bool read(const Box& box, std::vector<double>& values) const;

  /// Empty unless the dataset is chunked.
  [[nodiscard]] const Shape& chunk() const { return chunk_; }

 private:
  [[nodiscard]] bool fetch(const std::vector<hsize_t>& corner, Buffer& bytes) const;

  hid_t dataset_;
  Encoding encoding_;
  Shape chunk_;
  bool is_as_written_ = false;
};

}  // namespace isopleth
