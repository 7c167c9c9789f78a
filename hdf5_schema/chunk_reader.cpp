#include "hdf5_schema/chunk_reader.hpp"

#include <algorithm>

#include "hdf5_schema/box_runs.hpp"
#include "hdf5_schema/chunk_codec.hpp"

namespace isopleth {
namespace {

bool is_shuffled_then_deflated(hid_t properties) {
  const auto filter = [&](unsigned place) {
    unsigned flags = 0;
    std::size_t settings = 0;
    return H5Pget_filter2(properties, place, &flags, &settings, nullptr, 0, nullptr, nullptr);
  };
  return H5Pget_nfilters(properties) == 2 && filter(0) == H5Z_FILTER_SHUFFLE &&
         filter(1) == H5Z_FILTER_DEFLATE;
}

/// Moves the cells of `part` to the front, in row-major order, and drops the rest.
void keep_part(std::vector<double>& values, const Shape& chunk, const Box& part) {
  for_each_run(part, chunk, [&](Index from, Index to, Index length) {
    if (from != to) std::copy(&values[from], &values[from] + length, &values[to]);
  });
  values.resize(volume(part.extent));
}

}  // namespace

std::unique_lock<std::mutex> lock_to_read() {
  std::unique_lock lock = h5::lock_library();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // Some builds keep this for each thread.
  return lock;
}

ChunkReader::ChunkReader(hid_t dataset, Encoding encoding)
    : dataset_(dataset), encoding_(encoding) {
  const h5::Handle properties(H5Dget_create_plist(dataset));
  if (H5Pget_layout(properties) != H5D_CHUNKED) return;
  std::vector<hsize_t> chunk(h5::shape_of(dataset).size());
  h5::check(H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data()));
  chunk_.assign(chunk.begin(), chunk.end());
  is_as_written_ = is_shuffled_then_deflated(properties) &&
                   H5Tequal(h5::Handle(H5Dget_type(dataset)), h5::type_of(encoding)) > 0;
}

bool ChunkReader::fetch(const std::vector<hsize_t>& corner, Buffer& bytes) const {
  const Index most_bytes = 2 * sizeof(double) * volume(chunk_) + 1024;
  const auto lock = lock_to_read();
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(dataset_, corner.data(), &size) < 0 || size == 0 ||
      size > most_bytes)
    return false;
  bytes.resize(size);
  std::uint32_t skipped_filters = 0;
#if H5_VERS_MAJOR >= 2
  std::size_t room = bytes.size();
  h5::check(
      H5Dread_chunk2(dataset_, H5P_DEFAULT, corner.data(), &skipped_filters, bytes.data(), &room));
#else
  h5::check(H5Dread_chunk(dataset_, H5P_DEFAULT, corner.data(), &skipped_filters, bytes.data()));
#endif
  return skipped_filters == 0;
}

bool ChunkReader::read(const Box& box, std::vector<double>& values) const {
  if (!is_as_written_) return false;
  Box part = box;
  std::vector<hsize_t> corner(chunk_.size());
  for (std::size_t axis = 0; axis < chunk_.size(); ++axis) {
    part.origin[axis] %= chunk_[axis];
    corner[axis] = box.origin[axis] - part.origin[axis];
    if (part.origin[axis] + part.extent[axis] > chunk_[axis]) return false;
  }
  thread_local Buffer bytes;
  if (!fetch(corner, bytes)) return false;
  values.resize(volume(chunk_));
  decode_chunk(bytes, encoding_, values);
  if (part.extent != chunk_) keep_part(values, chunk_, part);
  return true;
}

}  // namespace isopleth
