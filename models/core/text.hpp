// Small operations on text, and look-ups in lists of named things.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a, b and c".
std::string join_with_and(std::vector<std::string> parts);

/// The trimmed pieces between any of `separators`, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators = " ");

/// A number with every digit that identifies it: "0.1", "4096", "2e+12".
std::string exact_number(double value);

/// A number for people, to about four digits: "0.4213", "85.9", "1,234,568".
std::string readable_number(double value);

/// "1 cell", "4,096 cells".
std::string counted(std::uint64_t count, std::string_view noun);

/// The two sides of `name=value`.
struct Assignment {
  std::string name;
  std::string value;
};
Assignment parse_assignment(std::string_view text);

/// Quoted, if need be, so that a shell reads it as one word and expands nothing in it.
std::string shell_word(const std::string& value);

/// `name=value`, likewise.
std::string as_argument(const std::string& name, const std::string& value);

template <class Range, class Value>
std::optional<std::size_t> index_of(const Range& items, const Value& value) {
  const auto found = std::find(items.begin(), items.end(), value);
  if (found == items.end()) return std::nullopt;
  return static_cast<std::size_t>(found - items.begin());
}

template <class Range>
std::optional<std::size_t> index_named(const Range& items, std::string_view name) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].name == name) return i;
  }
  return std::nullopt;
}

template <class Range>
std::vector<std::string> names_of(const Range& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace isopleth
