// Every file that a model reads comes through `InputFiles`, which keeps the contents. They are what
// a run fingerprints, and what the master sends to the other ranks, so that all ranks compute from
// the same bytes whatever happens on disk meanwhile. A large file that is streamed is kept as a
// reference instead: its path and its hash, which every later reading of it must match.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth {

struct BuiltinFile {
  std::string_view name;
  std::string_view text;
};

/// The data files of one kind that are compiled into the program.
struct Shelf {
  std::string_view kind;
  std::span<const BuiltinFile> files;
};

struct InputFile {
  /// A path, or "built-in KIND NAME".
  std::string origin;
  std::string_view bytes;

  [[nodiscard]] bool is_builtin() const { return origin.starts_with("built-in "); }
  /// The hash of the file that `bytes` refer to; empty if they are the contents themselves.
  [[nodiscard]] std::string_view referred_hash() const;
};

/// A file that can be read many times from its start, a block at a time.
struct StreamedFile {
  using Visit = std::function<void(std::string_view)>;

  std::string origin;
  /// Its first block, to tell its format by.
  std::string start;
  std::function<void(const Visit&)> for_each_block;
};

/// The bytes of `file` must outlive the result.
StreamedFile streamed(const InputFile& file);

/// A hash of bytes that come in blocks.
class Digest {
 public:
  virtual ~Digest() = default;
  virtual void add(std::string_view bytes) = 0;
  virtual std::string finish() = 0;
};

class InputFiles {
 public:
  using Snapshot = std::map<std::string, std::string>;
  using MakeDigest = std::unique_ptr<Digest> (*)();

  InputFiles() = default;
  /// Without a digest, references have no hash, and are not checked.
  explicit InputFiles(Snapshot snapshot, MakeDigest make_digest = nullptr)
      : contents_(std::move(snapshot)), make_digest_(make_digest) {}

  /// A path such as "tables/*.csv" reads as the names of those files, one a line.
  InputFile read(const std::filesystem::path& path);

  /// The built-in file of this name, or else the user's file at this path, relative to `folder`.
  InputFile read(const Shelf& shelf, std::string_view name_or_path,
                 const std::filesystem::path& folder = {});

  /// Never holds a large file whole. The result must not outlive this object, or a move of it.
  StreamedFile stream(const std::filesystem::path& path);

  [[nodiscard]] const Snapshot& snapshot() const { return contents_; }

  /// The origin of each read so far, in order, repeats included.
  [[nodiscard]] const std::vector<std::string>& history() const { return history_; }

 private:
  InputFile remember(const std::string& origin);
  void follow_reference(const std::string& origin, const StreamedFile::Visit& visit);

  Snapshot contents_;
  MakeDigest make_digest_ = nullptr;
  std::vector<std::string> history_;
};

}  // namespace isopleth
