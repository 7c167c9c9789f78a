#include "models/core/input_files.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "models/core/error.hpp"
#include "models/core/limits.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

constexpr std::size_t block_bytes = 1 << 16;
/// No text begins so. After it come the hash, a space and the absolute path.
constexpr std::string_view reference_mark{"\0streamed:", 10};

std::string list_folder(const std::filesystem::path& pattern) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(pattern.parent_path(), error)) {
    const std::string name = entry.path().filename();
    if (lower_case(name).ends_with(pattern.extension().string()) && !name.starts_with('.'))
      names.push_back(name);
  }
  if (names.empty()) throw InputError("there is no file like {}", pattern.string());
  std::ranges::sort(names);
  return join(names, "\n");
}

/// Zero for anything but a regular file.
std::uintmax_t size_on_disk(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  return error ? 0 : size;
}

void read_blocks(const std::filesystem::path& path, const StreamedFile::Visit& visit) {
  std::ifstream stream(path, std::ios::binary);
  std::array<char, block_bytes> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0)
    visit({block.data(), static_cast<std::size_t>(stream.gcount())});
  if (!stream.eof()) {
    throw InputError("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  }
}

void check_size(const std::filesystem::path& path, std::uintmax_t size) {
  if (size > largest_file_mib << 20) {
    throw InputError("{} is over {} MiB, the limit for an input file", path.string(),
                     largest_file_mib);
  }
}

std::string read_from_disk(const std::filesystem::path& path) {
  if (path.stem() == "*") return list_folder(path);
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError("{} is a folder; name a file in it", path.string());
  }
  check_size(path, size_on_disk(path));
  std::string bytes;
  read_blocks(path, [&](std::string_view block) {
    // A pipe has no size, and is refused only once that much has come.
    check_size(path, bytes.size() + block.size());
    bytes += block;
  });
  if (bytes.starts_with(reference_mark)) throw InputError("{} is not text", path.string());
  return bytes;
}

std::string reference_to(const std::filesystem::path& path, std::string_view hash) {
  return fmt::format("{}{} {}", reference_mark, hash, std::filesystem::absolute(path).string());
}

std::filesystem::path referred_path(std::string_view reference) {
  return reference.substr(reference.find(' ') + 1);
}

}  // namespace

std::string_view InputFile::referred_hash() const {
  if (!bytes.starts_with(reference_mark)) return {};
  return bytes.substr(0, bytes.find(' ')).substr(reference_mark.size());
}

StreamedFile streamed(const InputFile& file) {
  return {file.origin, std::string(file.bytes.substr(0, block_bytes)),
          [bytes = file.bytes](const StreamedFile::Visit& visit) {
            for (std::size_t start = 0; start < bytes.size(); start += block_bytes)
              visit(bytes.substr(start, block_bytes));
          }};
}

InputFile InputFiles::read(const std::filesystem::path& path) {
  const std::string origin = path.string();
  if (!contents_.contains(origin)) contents_.emplace(origin, read_from_disk(path));
  if (contents_.at(origin).starts_with(reference_mark)) {
    std::string bytes;
    follow_reference(origin, [&](std::string_view block) {
      check_size(path, bytes.size() + block.size());
      bytes += block;
    });
    contents_.at(origin) = std::move(bytes);
  }
  return remember(origin);
}

StreamedFile InputFiles::stream(const std::filesystem::path& path) {
  const std::string origin = path.string();
  if (!contents_.contains(origin)) {
    const std::uintmax_t size = size_on_disk(path);
    if (size > std::uintmax_t{largest_trace_gib} << 30)
      throw InputError("{} is over {} GiB, the limit for a trace", origin, largest_trace_gib);
    contents_.emplace(origin, size > largest_held_trace_mib << 20 ? reference_to(path, "")
                                                                  : read_from_disk(path));
  }
  const InputFile file = remember(origin);
  if (!file.bytes.starts_with(reference_mark)) return streamed(file);
  std::string start(block_bytes, '\0');
  std::ifstream(referred_path(file.bytes), std::ios::binary).read(start.data(), std::ssize(start));
  return {origin, start,
          [this, origin](const StreamedFile::Visit& visit) { follow_reference(origin, visit); }};
}

/// The first reading to reach the end gives the reference its hash.
void InputFiles::follow_reference(const std::string& origin, const StreamedFile::Visit& visit) {
  std::string& reference = contents_.at(origin);
  const std::filesystem::path path = referred_path(reference);
  const std::unique_ptr<Digest> digest = make_digest_ != nullptr ? make_digest_() : nullptr;
  read_blocks(path, [&](std::string_view block) {
    if (digest) digest->add(block);
    visit(block);
  });
  if (!digest) return;
  const std::string hash = digest->finish();
  const std::string_view known = InputFile{origin, reference}.referred_hash();
  if (!known.empty() && known != hash) {
    throw InputError(
        "{} has changed since the run first read it. A trace over {} MiB is not copied, so keep "
        "it as it is, at the same path on every node",
        path.string(), largest_held_trace_mib);
  }
  reference = reference_to(path, hash);
}

InputFile InputFiles::read(const Shelf& shelf, std::string_view name_or_path,
                           const std::filesystem::path& folder) {
  if (const auto index = index_named(shelf.files, lower_case(name_or_path))) {
    const BuiltinFile& file = shelf.files[*index];
    const std::string origin = fmt::format("built-in {} {}", shelf.kind, file.name);
    contents_.emplace(origin, file.text);
    return remember(origin);
  }
  const std::filesystem::path path = folder / name_or_path;
  std::error_code ignored;
  if (!contents_.contains(path.string()) && !std::filesystem::exists(path, ignored)) {
    throw InputError("{} is not a built-in {} and there is no file {}; {}", name_or_path,
                     shelf.kind, path.string(), suggestion(name_or_path, names_of(shelf.files)));
  }
  return read(path);
}

InputFile InputFiles::remember(const std::string& origin) {
  history_.push_back(origin);
  return {.origin = origin, .bytes = contents_.at(origin)};
}

}  // namespace isopleth
