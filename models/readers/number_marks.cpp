#include "models/readers/number_marks.hpp"

#include <algorithm>
#include <cstdint>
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

/// "4,808" cannot be a count with decimals, but "4,000" can, and so can "4,808 M".
bool has_fraction(std::string_view cell) {
  return is_all_digits(cell.substr(cell.size() - 3)) && !cell.ends_with("000") &&
         cell.find_first_of("eE:") == std::string_view::npos;
}

enum class Use : std::uint8_t { unknown, decimals, thousands };

Use use_of_point(const NumberColumn& column, bool is_count, std::string_view cell) {
  const NumberMarks& table = column.table;
  if (table.point.is_decimal && !table.comma.is_decimal) return Use::decimals;
  // Those who separate with commas write decimal points, unless they show otherwise.
  if (column.separator == ',' && !table.comma.is_decimal) return Use::decimals;
  if (is_count && has_fraction(cell)) return Use::thousands;
  if (table.point.is_decimal) {
    const bool is_shown = column.own.point.is_decimal && !column.own.comma.is_decimal;
    return is_shown && !table.point.groups ? Use::decimals : Use::unknown;
  }
  if (table.point.groups || (is_count && (table.comma.is_decimal || table.point.groups_counts)))
    return Use::thousands;
  const bool hints_otherwise = table.comma.is_decimal || table.point.groups_counts;
  return column.separator == '\t' && !hints_otherwise ? Use::decimals : Use::unknown;
}

Use use_of_comma(const NumberColumn& column, bool is_count, std::string_view cell) {
  const NumberMarks& table = column.table;
  if (is_count && has_fraction(cell)) return Use::thousands;
  if (table.comma.is_decimal) {
    const bool is_shown =
        !table.point.is_decimal || (column.own.comma.is_decimal && !column.own.point.is_decimal);
    const bool may_group = is_count || table.comma.groups || column.separator == ',';
    return is_shown && !may_group ? Use::decimals : Use::unknown;
  }
  if (table.comma.groups || (is_count && table.comma.groups_counts)) return Use::thousands;
  // Semicolons come with decimal commas, so among them a stray "0.5" proves nothing.
  const bool is_shown = table.point.is_decimal || table.comma.groups_counts || is_count;
  return is_shown && column.separator != ';' ? Use::thousands : Use::unknown;
}

}  // namespace

void NumberMarks::learn_from(std::string_view cell) {
  if (is_all_digits(cell)) return;
  const bool is_plain = std::ranges::none_of(
      cell, [](char c) { return c == ',' || c == ' ' || c == '\'' || (c & 0x80) != 0; });
  if (is_plain && point.is_decimal) return;
  const std::optional<std::string> by_point = read_with(cell, '.');
  const std::optional<std::string> by_comma = read_with(cell, ',');
  has_other_marks |= by_point && *by_point != cell;
  if (by_point == by_comma) return;
  const bool has_point = cell.find('.') != std::string_view::npos;
  if (by_point && by_comma) {
    Mark& mark = has_point ? point : comma;
    mark.is_in_doubt = true;
    mark.groups_counts |= has_fraction(cell);
  } else if (by_point) {
    point.is_decimal = true;
    comma.groups |= cell.find(',') != std::string_view::npos;
  } else {
    comma.is_decimal = true;
    point.groups |= has_point;
  }
}

void NumberMarks::learn_from(const NumberMarks& column, bool has_counts) {
  for (const auto mark : {&NumberMarks::point, &NumberMarks::comma}) {
    (this->*mark).is_decimal |= (column.*mark).is_decimal;
    (this->*mark).groups |= (column.*mark).groups;
    (this->*mark).groups_counts |= has_counts && (column.*mark).groups_counts;
    (this->*mark).is_in_doubt |= (column.*mark).is_in_doubt;
  }
  has_other_marks |= column.has_other_marks;
}

void NumberColumn::make_plain(std::string& cell) const {
  if (is_all_digits(cell)) return;
  const std::optional<std::string> by_point = read_with(cell, '.');
  const std::optional<std::string> by_comma = read_with(cell, ',');
  if (!by_point || !by_comma || by_point == by_comma) {
    cell = by_point.value_or(by_comma.value_or(cell));
    return;
  }
  const bool has_point = cell.find('.') != std::string::npos;
  const bool is_count = has_counts && is_all_digits(has_point ? *by_comma : *by_point);
  const Use use = (has_point ? use_of_point : use_of_comma)(*this, is_count, cell);
  if (use != Use::unknown) {
    cell = has_point == (use == Use::decimals) ? *by_point : *by_comma;
  } else if (has_point) {
    std::string longer = cell;
    throw InputError(R"(the point in "{}" could mark decimals or thousands{}; write {} or {})",
                     cell,
                     table.comma.is_decimal ? ", since other numbers have a decimal comma" : "",
                     longer.insert(cell.find('.') + 4, "0"), *by_comma);
  }
}

}  // namespace isopleth
