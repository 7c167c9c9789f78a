#include "hdf5_schema/cube_file.hpp"

#include <limits>

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

namespace isopleth {

/// It stores nothing of its own in the file, which is therefore an ordinary one.
struct CubeFile::Driver : H5FD_t {
  CubeFile* owner;

  static CubeFile& of(const H5FD_t* file) { return *static_cast<const Driver*>(file)->owner; }

  template <class Action>
  static herr_t attempt(H5FD_t* file, Action action) {
    try {
      action(of(file));
    } catch (const std::exception&) {
      if (!of(file).failure_) of(file).failure_ = std::current_exception();
    }
    return 0;
  }

  static herr_t read(H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address,
                     std::size_t size, void* buffer) {
    return attempt(file, [&](const CubeFile& cube) {
      const std::span bytes(static_cast<std::uint8_t*>(buffer), size);
      // Past its end, a file reads as zeros.
      std::ranges::fill(bytes, 0);
      static_cast<void>(cube.file_.read(address, bytes));
    });
  }

  static herr_t write(H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address,
                      std::size_t size, const void* buffer) {
    return attempt(file, [&](CubeFile& cube) {
      cube.written_ = std::max<haddr_t>(cube.written_, address + size);
      if (buffer == cube.offered_.bytes.data() && size == cube.offered_.bytes.size()) {
        cube.offered_.address = address;
      } else {
        cube.file_.write(address, {static_cast<const std::uint8_t*>(buffer), size});
      }
    });
  }

  static hid_t enrol() {
    H5FD_class_t driver = H5FD_class_t();
#ifdef H5FD_CLASS_VERSION
    driver.version = H5FD_CLASS_VERSION;
    driver.value = H5_VFD_RESERVED;
#endif
    driver.name = "isopleth";
    driver.maxaddr = std::numeric_limits<std::int64_t>::max();
    driver.fc_degree = H5F_CLOSE_WEAK;
    driver.fapl_size = sizeof(CubeFile*);
    driver.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
      return new (std::nothrow)
          Driver{{}, *static_cast<CubeFile* const*>(H5Pget_driver_info(access))};
    };
    driver.close = [](H5FD_t* file) {
      delete static_cast<Driver*>(file);
      return 0;
    };
    driver.query = [](const H5FD_t*, unsigned long* features) {
      *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                  H5FD_FEAT_AGGREGATE_SMALLDATA;
      return 0;
    };
    driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return of(file).allocated_; };
    driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
      of(file).allocated_ = end;
      return 0;
    };
    driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return of(file).written_; };
    driver.read = read;
    driver.write = write;
    driver.truncate = [](H5FD_t* file, hid_t, hbool_t) {
      return attempt(file,
                     [](CubeFile& cube) { cube.file_.truncate(cube.written_ = cube.allocated_); });
    };
    const std::array<H5FD_mem_t, H5FD_MEM_NTYPES> raw_data_apart = {H5FD_FLMAP_DICHOTOMY};
    std::ranges::copy(raw_data_apart, std::begin(driver.fl_map));
    return H5FDregister(&driver);
  }
};

CubeFile::CubeFile(const PosixFile& file)
    : file_(file), access_(h5::file_access()), driver_(Driver::enrol()) {}

h5::Handle CubeFile::create(hid_t creation_properties) {
  const CubeFile* self = this;
  h5::check(H5Pset_driver(access_, driver_, static_cast<const void*>(&self)));
  h5::Handle file(H5Fcreate(file_.path().c_str(), H5F_ACC_TRUNC, creation_properties, access_));
  access_.close();
  return file;
}

void CubeFile::write_chunk(hid_t dataset, const Position& origin, Buffer chunk) {
  if (failure_) std::rethrow_exception(failure_);
  offered_ = {.bytes = std::move(chunk)};
  h5::check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, h5::sizes(origin).data(), offered_.bytes.size(),
                           offered_.bytes.data()));
  // A library that copied the bytes first has had them written already.
  if (offered_.address == HADDR_UNDEF) return;
  placed_bytes_ += offered_.bytes.size();
  placed_.push_back(std::exchange(offered_, {}));
  if (placed_bytes_ >= bytes_per_task) start_writing();
}

void CubeFile::start_writing() {
  if (writes_.is_full()) writes_.await_oldest();
  writes_.start([&file = file_, chunks = std::exchange(placed_, {})]() mutable {
    for (const auto& [address, bytes] : std::exchange(chunks, {})) file.write(address, bytes);
  });
  placed_bytes_ = 0;
}

void CubeFile::finish() {
  if (failure_) std::rethrow_exception(failure_);
  start_writing();
  while (!writes_.is_empty()) writes_.await_oldest();
}

}  // namespace isopleth
