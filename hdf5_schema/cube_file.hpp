// The file under a cube that is being written. HDF5 takes one thread at a time, so it is left only
// the bookkeeping: through a file driver of ours it says where a chunk belongs, and other threads
// write the bytes there.
#pragma once

#include "hdf5_schema/h5.hpp"
#include "hdf5_schema/task_queue.hpp"
#include "models/core/posix_file.hpp"

namespace isopleth {

class CubeFile {
 public:
  /// `file` is empty and must outlive this, which must outlive the HDF5 file.
  explicit CubeFile(const PosixFile& file);
  CubeFile(const CubeFile&) = delete;
  CubeFile& operator=(const CubeFile&) = delete;

  [[nodiscard]] h5::Handle create(hid_t creation_properties);

  /// As `H5Dwrite_chunk`, though the bytes may follow later.
  void write_chunk(hid_t dataset, const Position& origin, Buffer chunk);

  /// Once HDF5 has closed the file: waits for every write, and throws if any has failed.
  void finish();

 private:
  struct Driver;
  struct PlacedChunk {
    haddr_t address = HADDR_UNDEF;
    Buffer bytes{};
  };

  void start_writing();

  const PosixFile& file_;
  h5::Handle access_, driver_;
  /// The end of what HDF5 has allocated, and of what it takes to be written.
  haddr_t allocated_ = 0, written_ = 0;
  /// HDF5 cannot close a file after a write has failed, so it is not told.
  std::exception_ptr failure_;
  PlacedChunk offered_;
  std::vector<PlacedChunk> placed_;
  std::uint64_t placed_bytes_ = 0;
  TaskQueue<void> writes_;
};

}  // namespace isopleth
