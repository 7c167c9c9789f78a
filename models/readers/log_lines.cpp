#include "models/readers/log_lines.hpp"

#include <algorithm>

#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/readers/decode.hpp"

namespace isopleth {
namespace {

/// Of a code such as "[31m" at the start of `text`, or else zero. Pasting drops its escape.
std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with('[')) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 1);
  return end != std::string_view::npos && end > 1 && text[end] == 'm' ? end + 1 : 0;
}

std::string plain_line(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string plain;
  while (!text.empty()) {
    const std::size_t code =
        text.starts_with(no_break_space) ? no_break_space.size() : colour_code_length(text);
    const bool is_blank = code > 0 || static_cast<unsigned char>(text.front()) <= ' ';
    if (!is_blank) {
      plain += text.front();
    } else if (!plain.empty() && plain.back() != ' ') {
      plain += ' ';
    }
    text.remove_prefix(std::max<std::size_t>(code, 1));
  }
  return std::string(trim(plain));
}

}  // namespace

std::string_view LogLine::after(std::string_view words) const {
  const std::size_t start = text.find(words);
  return start == std::string::npos ? ""
                                    : trim(std::string_view(text).substr(start + words.size()));
}

std::string LogLine::word_after(std::string_view words) const {
  const std::string_view rest = after(words);
  return std::string(rest.substr(0, rest.find(' ')));
}

std::optional<double> LogLine::number_after(std::string_view words) const {
  const std::string_view rest = after(words);
  std::string digits(rest.substr(0, rest.find_first_not_of("0123456789.,")));
  std::erase(digits, ',');
  return parse_number(digits);
}

std::vector<LogLine> log_lines(const InputFile& file) {
  const bool is_utf16 = file.bytes.starts_with("\xFF\xFE") || file.bytes.starts_with("\xFE\xFF");
  const std::string decoded = is_utf16 ? decode_text(file) : "";
  std::string_view rest = is_utf16 ? decoded : file.bytes;
  std::vector<LogLine> lines;
  for (std::size_t number = 1; !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    if (std::string text = plain_line(rest.substr(0, end)); !text.empty())
      lines.push_back({number, std::move(text)});
    if (rest.substr(end).starts_with('\n')) ++number;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return lines;
}

bool any_line_has(const InputFile& file, std::string_view words) {
  return std::ranges::any_of(log_lines(file), [&](const LogLine& line) { return line.has(words); });
}

}  // namespace isopleth
