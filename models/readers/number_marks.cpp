#include "models/readers/number_marks.hpp"

#include <algorithm>
#include <optional>

#include <boost/spirit/home/x3.hpp>

#include "models/core/error.hpp"

namespace isopleth {
namespace {

constexpr std::string_view digits = "0123456789";

/// The cell in plain form, if it is a number or a time, with any unit, under this decimal mark.
std::optional<std::string> read_with(std::string_view cell, char decimal) {
  namespace x3 = boost::spirit::x3;
  const auto digit = x3::char_('0', '9');
  // A no-break space, a narrow one, a plain one and the Swiss apostrophe group digits too.
  const auto mark = x3::lit(decimal == '.' ? ',' : '.') | "\xC2\xA0" | "\xE2\x80\xAF" | ' ' | '\'';
  const auto grouped =
      x3::char_('1', '9') >> x3::repeat(0, 2)[digit] >> +(mark >> x3::repeat(3)[digit] >> !digit);
  const auto sign = x3::lit('+') | '-' | '$';
  const auto number = -sign >> *(+digit >> ':') >> (grouped | +digit) >> -(decimal >> +digit);
  const auto* end = cell.begin();
  if (!x3::parse(end, cell.end(), number)) return std::nullopt;

  const std::string_view rest(end, cell.end());
  const bool has_exponent = rest.find_first_of("eE") == 0;
  if (rest.find_first_of(",.") != std::string_view::npos ||
      (!has_exponent && rest.find_first_of(digits) != std::string_view::npos))
    return std::nullopt;
  std::string plain;
  for (const char letter : std::string_view(cell.begin(), end)) {
    if (letter == decimal) plain += '.';
    if (std::string_view("0123456789+-$:").find(letter) != std::string_view::npos) plain += letter;
  }
  return plain += rest;
}

bool is_all_digits(std::string_view cell) {
  return std::ranges::all_of(cell, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

void NumberMarks::learn_from(std::string_view cell) {
  if (is_all_digits(cell)) return;
  const bool is_plain = std::ranges::none_of(
      cell, [](char c) { return c == ',' || c == ' ' || c == '\'' || (c & 0x80) != 0; });
  if (is_plain && has_points_) return;
  const std::optional<std::string> by_point = read_with(cell, '.');
  const std::optional<std::string> by_comma = read_with(cell, ',');
  has_points_ = has_points_ || (by_point && !by_comma);
  has_commas_ = has_commas_ || (by_comma && !by_point);
  has_other_marks_ = has_other_marks_ || (by_point && *by_point != cell);
}

void NumberMarks::learn_from(const NumberMarks& others) {
  has_points_ = has_points_ || others.has_points_;
  has_commas_ = has_commas_ || others.has_commas_;
  has_other_marks_ = has_other_marks_ || others.has_other_marks_;
}

void NumberMarks::make_plain(std::string& cell, char separator) const {
  if (is_all_digits(cell)) return;
  const std::optional<std::string> by_point = read_with(cell, '.');
  const std::optional<std::string> by_comma = read_with(cell, ',');
  if (!by_point || !by_comma || by_point == by_comma) {
    cell = by_point.value_or(by_comma.value_or(cell));
  } else if (has_points_ != has_commas_ && (has_points_ || separator != ',')) {
    // Those who separate with commas do not group with points.
    cell = has_points_ ? *by_point : *by_comma;
  } else if (separator == ';' && !has_points_ && cell.find('.') != std::string::npos) {
    throw InputError(R"(the point in "{}" could mark decimals or thousands; write {} or {}0)", cell,
                     *by_comma, cell);
  }
}

}  // namespace isopleth
