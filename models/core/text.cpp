#include "models/core/text.hpp"

#include <cctype>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/core/error.hpp"

namespace isopleth {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  constexpr std::string_view no_break_space = "\xC2\xA0";
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    text.remove_suffix(text.size() - (text.find_last_not_of(blanks) + 1));
    if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      return text;
    }
  }
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string join_with_and(std::vector<std::string> parts) {
  if (parts.size() < 2) return join(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return fmt::format("{} and {}", join(parts, ", "), last);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!trim(piece).empty()) pieces.emplace_back(trim(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::string exact_number(double value) {
  const std::string plain = fmt::format("{}", value);
  return plain.ends_with("000000000") ? fmt::format("{:.8g}", value) : plain;
}

std::string readable_number(double value) {
  const double size = std::abs(value);
  if (size >= 999.95 && size < 1e15) {
    return (value < 0 ? "-" : "") + fmt::format("{}", fmt::group_digits(std::llround(size)));
  }
  return fmt::format("{:.4g}", value);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string shell_word(const std::string& value) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+./").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!value.empty() && std::ranges::all_of(value, is_plain)) return value;
  std::string quoted;
  for (const char letter : value) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return "'" + quoted + "'";
}

std::string as_argument(const std::string& name, const std::string& value) {
  return name + "=" + shell_word(value);
}

Assignment parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || trim(text.substr(0, equals)).empty()) {
    throw InputError(R"("{}" is not name=value; quote a value with a space: name="10 Gb/s")", text);
  }
  return {.name = std::string(trim(text.substr(0, equals))),
          .value = std::string(trim(text.substr(equals + 1)))};
}

}  // namespace isopleth
