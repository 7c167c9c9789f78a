#include "models/readers/decode.hpp"

#include <cerrno>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>

#include <iconv.h>

#include "models/core/error.hpp"
#include "models/core/limits.hpp"

namespace isopleth {
namespace {

/// A character or a CRLF may be cut by the end of a block.
class Decoder {
 public:
  explicit Decoder(const std::string& origin) : origin_(origin) {}

  void append(std::string_view bytes, std::string& text) {
    if (std::exchange(is_first_, false)) {
      constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
      if (bytes.starts_with(utf8_mark)) bytes.remove_prefix(utf8_mark.size());
      is_utf16_ = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
    }
    const bool is_ascii = !is_utf16_ && cut_.empty() && has_only_ascii(bytes);
    const std::string converted = is_ascii ? "" : to_utf8(bytes);
    std::string_view rest = is_ascii ? bytes : converted;
    if (rest.find('\0') != std::string_view::npos) refuse();
    while (!rest.empty()) {
      if (std::exchange(follows_return_, false) && rest.front() == '\n') rest.remove_prefix(1);
      const std::size_t end = rest.find('\r');
      text += rest.substr(0, end);
      if (end == std::string_view::npos) return;
      text += '\n';
      follows_return_ = true;
      rest.remove_prefix(end + 1);
    }
  }

  void finish() const {
    if (!cut_.empty()) refuse();
  }

 private:
  static bool has_only_ascii(std::string_view bytes) {
    return (std::reduce(bytes.begin(), bytes.end(), 0, std::bit_or{}) & 0x80) == 0;
  }

  std::string to_utf8(std::string_view bytes) {
    if (!converter_) converter_.reset(iconv_open("UTF-8", is_utf16_ ? "UTF-16" : "UTF-8"));
    cut_ += bytes;
    std::string text(2 * cut_.size(), '\0');
    char* in = cut_.data();
    char* out = text.data();
    std::size_t in_left = cut_.size();
    std::size_t out_left = text.size();
    iconv(converter_.get(), &in, &in_left, &out, &out_left);
    if (in_left > 0 && errno != EINVAL) refuse();
    cut_.erase(0, cut_.size() - in_left);
    text.resize(text.size() - out_left);
    return text;
  }

  [[noreturn]] void refuse() const {
    throw InputError(
        "{} is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8", origin_);
  }

  const std::string& origin_;
  std::unique_ptr<void, decltype(&iconv_close)> converter_{nullptr, iconv_close};
  /// The start of a character.
  std::string cut_;
  bool is_first_ = true;
  bool is_utf16_ = false;
  bool follows_return_ = false;
};

}  // namespace

std::string decode_text(const InputFile& file) {
  Decoder decoder(file.origin);
  std::string text;
  decoder.append(file.bytes, text);
  decoder.finish();
  return text;
}

void for_each_piece(const StreamedFile& file, const StreamedFile::Visit& visit) {
  constexpr std::size_t piece_bytes = 1 << 20;
  Decoder decoder(file.origin);
  std::string text;
  file.for_each_block([&](std::string_view block) {
    const std::size_t before = text.size();
    decoder.append(block, text);
    if (text.size() < piece_bytes) return;
    if (text.size() > largest_file_mib << 20)
      throw InputError("{} has a line of over {} MiB", file.origin, largest_file_mib);
    const std::size_t last = std::string_view(text).substr(before).rfind('\n');
    if (last == std::string_view::npos) return;
    visit(std::string_view(text).substr(0, before + last + 1));
    text.erase(0, before + last + 1);
  });
  decoder.finish();
  if (!text.empty()) visit(text);
}

std::string decode_document(const InputFile& file) {
  if (file.bytes.size() > largest_document_mib << 20)
    throw InputError("{} is over {} MiB, the limit for TOML and for one JSON value", file.origin,
                     largest_document_mib);
  return decode_text(file);
}

}  // namespace isopleth
