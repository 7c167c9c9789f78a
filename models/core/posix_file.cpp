#include "models/core/posix_file.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace isopleth {
namespace {

int open_flags(PosixFile::Access access) {
  if (access == PosixFile::Access::read) return O_RDONLY;
  return O_RDWR | O_CREAT | (access == PosixFile::Access::create_new ? O_EXCL : 0);
}

}  // namespace

PosixFile::PosixFile(std::filesystem::path path, Access access)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), O_CLOEXEC | open_flags(access), 0666)) {
  if (descriptor_ < 0) fail("open");
}

PosixFile::PosixFile(PosixFile&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

PosixFile::~PosixFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::uint64_t PosixFile::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("examine");
  return static_cast<std::uint64_t>(status.st_size);
}

bool PosixFile::read(std::uint64_t offset, std::span<std::uint8_t> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) return false;
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

void PosixFile::write(std::uint64_t offset, std::span<const std::uint8_t> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void PosixFile::truncate(std::uint64_t size) const {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("truncate");
}

void PosixFile::sync() const {
  // EINVAL: some network file systems have no sync for folders.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("sync");
}

bool PosixFile::try_lock() const {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail("lock");
    return false;
  }
  return is_in_place();
}

void PosixFile::publish() const {
  // NFS sends a file's changes to its server whenever a descriptor of it is closed.
  const int duplicate = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0 || ::close(duplicate) != 0) fail("write");
}

bool PosixFile::is_deleted() const {
  struct stat status{};
  return ::fstat(descriptor_, &status) != 0 ? errno == ESTALE : status.st_nlink == 0;
}

bool PosixFile::is_in_place() const {
  struct stat opened{};
  struct stat named{};
  return ::fstat(descriptor_, &opened) == 0 && ::stat(path_.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool PosixFile::is_locked() const {
  if (::flock(descriptor_, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(descriptor_, LOCK_UN);
  return false;
}

void PosixFile::fail(const char* action) const {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          fmt::format("cannot {} {}", action, path_.string()));
}

std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  for (int link = 0; link < most_links && std::filesystem::is_symlink(path); ++link) {
    path = path.parent_path() / std::filesystem::read_symlink(path);
  }
  return path;
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void sync_name(const std::filesystem::path& path) {
  PosixFile(folder_of(path), PosixFile::Access::read).sync();
}

}  // namespace isopleth
