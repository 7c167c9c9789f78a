#include "cli/row_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/compile.h>

namespace isopleth::cli {
namespace {

/// More than the shortest text of any double.
constexpr std::size_t room_for_a_number = 32;

/// Zero has two signs, which are equal and print differently.
bool repeats(const Value& value, const Value& last) {
  return std::visit(
      [&]<class T>(const T& held) {
        const T* other = std::get_if<T>(&last);
        if (other == nullptr || held != *other) return false;
        if constexpr (std::is_floating_point_v<T>)
          return std::signbit(held) == std::signbit(*other);
        return true;
      },
      value);
}

/// Below this every whole number is exact, and is written without an exponent.
constexpr double plain_whole_numbers = 1e15;

char* write_double(char* place, double number) {
  if (number >= 1 && number < plain_whole_numbers) {
    if (const auto whole = static_cast<std::int64_t>(number); static_cast<double>(whole) == number)
      return std::to_chars(place, place + room_for_a_number, whole).ptr;
  }
  return fmt::format_to(place, FMT_COMPILE("{}"), number);
}

/// As most names are. CSV leaves such text as it is.
bool is_plain_word(const std::string& text) {
  return std::ranges::all_of(text, [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
  });
}

/// Both formats give a finite number its shortest digits. Null for anything else.
char* write_number(char* place, const Value& value) {
  if (const auto* number = std::get_if<double>(&value); number != nullptr && std::isfinite(*number))
    return write_double(place, *number);
  if (const auto* number = std::get_if<float>(&value); number != nullptr && std::isfinite(*number))
    return fmt::format_to(place, FMT_COMPILE("{}"), *number);
  return nullptr;
}

}  // namespace

RowText RowText::csv(std::size_t columns) {
  std::vector<std::string> leads(columns, ",");
  if (columns > 0) leads.front().clear();
  return {leads, '\n', csv_text};
}

RowText RowText::json(const std::vector<std::string>& names) {
  std::vector<std::string> leads;
  leads.reserve(names.size());
  for (const std::string& name : names)
    leads.push_back((leads.empty() ? "{" : ", ") + json_text(name) + ": ");
  return {leads, '}', json_text};
}

RowText::RowText(const std::vector<std::string>& leads, char end,
                 std::string (*text_of)(const Value&))
    : end_(end), text_of_(text_of) {
  for (const std::string& lead : leads)
    write(columns_.emplace_back(Column{lead.size(), lead + std::string(room_for_a_number, ' ')}),
          {});
}

void RowText::write(Column& column, const Value& value) const {
  column.last = value;
  if (const char* end = write_number(&column.text[column.lead], value)) {
    column.length = static_cast<std::size_t>(end - column.text.data());
    return;
  }
  const auto* word = std::get_if<std::string>(&value);
  const bool is_as_given = text_of_ == csv_text && word != nullptr && is_plain_word(*word);
  const std::string text = is_as_given ? *word : text_of_(value);
  column.length = column.lead + text.size();
  if (column.text.size() < column.length) column.text.resize(column.length);
  std::ranges::copy(text, &column.text[column.lead]);
}

std::string_view RowText::of(const std::vector<Value>& row) {
  std::size_t length = 1;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (!repeats(row[i], columns_.at(i).last)) write(columns_[i], row[i]);
    length += columns_[i].length;
  }
  if (line_.size() < length) line_.resize(length);
  char* place = line_.data();
  for (std::size_t i = 0; i < row.size(); ++i)
    place = std::copy_n(columns_[i].text.data(), columns_[i].length, place);
  *place = end_;
  return {line_.data(), length};
}

}  // namespace isopleth::cli
