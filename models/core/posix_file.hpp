// The file operations that durability needs and the standard library lacks. Failures throw a
// `std::system_error` that names the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace isopleth {

class PosixFile {
 public:
  enum class Access { read, create_or_update, create_new };

  PosixFile(std::filesystem::path path, Access access);
  PosixFile(PosixFile&& other) noexcept;
  PosixFile& operator=(PosixFile&&) = delete;
  ~PosixFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;

  /// False if the file ends first.
  [[nodiscard]] bool read(std::uint64_t offset, std::span<std::uint8_t> bytes) const;
  void write(std::uint64_t offset, std::span<const std::uint8_t> bytes) const;
  void truncate(std::uint64_t size) const;
  void sync() const;
  /// Lets other machines see what has been written, without waiting for a local disk.
  void publish() const;

  /// Whether its path still names this file; and whether none does.
  [[nodiscard]] bool is_in_place() const;
  [[nodiscard]] bool is_deleted() const;

  /// Takes an exclusive lock, which ends with the process however that ends. False if another
  /// holds it, or if the path has ceased to name this file.
  [[nodiscard]] bool try_lock() const;

  /// Whether anyone else holds that lock.
  [[nodiscard]] bool is_locked() const;

 private:
  [[noreturn]] void fail(const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// The file that `path` leads to, even one that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path);

/// The folder that holds `path`; "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

/// Makes the creation or renaming of `path` survive a power cut.
void sync_name(const std::filesystem::path& path);

}  // namespace isopleth
