#include "models/readers/timestamp.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <ctime>
#include <optional>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

constexpr const char* decimal_digits = "0123456789";
constexpr const char* day_first_format = "%d-%m-%Y";
constexpr const char* month_first_format = "%m-%d-%Y";

/// All before the hour.
std::string_view date_part(std::string_view text) {
  return text.substr(0, text.substr(0, text.find(':')).find_last_not_of(decimal_digits) + 1);
}

/// Gives a date's many separators one form, so that few formats are needed: "Sept. 5, 2024" becomes
/// "sep-5-2024".
std::string with_hyphens(std::string_view date) {
  std::string spaced = lower_case(date.substr(0, date.find_last_not_of("T, ") + 1));
  for (std::size_t i = 1; i < spaced.size(); ++i) {
    const auto is_letter = [&](std::size_t at) { return spaced[at] >= 'a' && spaced[at] <= 'z'; };
    if (is_letter(i - 1) != is_letter(i)) spaced.insert(i++, " ");
  }
  std::vector<std::string> fields = split(spaced, "-/., ");
  for (std::string& field : fields) {
    if (field.front() >= 'a') field.resize(3);
  }
  return join(fields, "-");
}

std::optional<std::chrono::year_month_day> read_as(const std::string& fields, const char* format) {
  std::tm read{};
  const char* end = strptime(fields.c_str(), format, &read);
  const int year = 1900 + read.tm_year;
  if (end != fields.c_str() + fields.size() || year < 1000) return std::nullopt;
  return std::chrono::year(year) / (read.tm_mon + 1) / read.tm_mday;
}

std::optional<std::chrono::year_month_day> read_date(std::string_view written, DateOrder order) {
  // Those who write points put the day first.
  const bool is_month_first =
      order == DateOrder::month_first && written.find('.') == std::string_view::npos;
  const std::string fields = with_hyphens(written);
  for (const char* format : {"%Y-%m-%d", is_month_first ? month_first_format : day_first_format,
                             "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%Y%m-%d"}) {
    if (const auto date = read_as(fields, format)) return date;
  }
  return std::nullopt;
}

/// Since midnight, in UTC where the text has a zone.
std::optional<Timestamp> read_time(const std::string& text) {
  std::tm read{};
  const char* end = strptime(text.c_str(), "%H:%M:%S", &read);
  if (end == nullptr || read.tm_sec > 60) return std::nullopt;
  std::string_view rest(end, text.c_str() + text.size());
  std::string fraction = "0.";
  if (rest.starts_with('.') || rest.starts_with(',')) {
    const std::size_t length = std::min(rest.find_first_not_of(decimal_digits, 1), rest.size());
    fraction += rest.substr(1, length - 1);
    rest.remove_prefix(length);
  }
  rest = trim(rest);
  if (const std::string half = lower_case(rest.substr(0, 2)); half == "am" || half == "pm") {
    read.tm_hour = read.tm_hour % 12 + (half == "pm" ? 12 : 0);
    rest = trim(rest.substr(2));
  }
  std::string zone(rest.empty() || rest == "UTC" ? "Z" : rest);
  // "+2" and "-5:30" lack the zero that strptime wants.
  if (std::min(zone.find(':'), zone.size()) == 2) zone.insert(1, "0");
  constexpr int furthest_zone = 15 * 3600;
  if (strptime(zone.c_str(), "%z", &read) != zone.c_str() + zone.size() ||
      std::abs(read.tm_gmtoff) >= furthest_zone)
    return std::nullopt;
  return Timestamp{(read.tm_hour * 60 + read.tm_min) * 60 + read.tm_sec - read.tm_gmtoff,
                   parse_number(fraction).value_or(0)};
}

}  // namespace

DateOrder order_of(const std::vector<std::string_view>& texts) {
  std::string_view doubtful;
  std::size_t alike = 0;
  for (const std::string_view text : texts) {
    if (text.find_first_not_of(decimal_digits) > 2) continue;
    const std::string_view written = date_part(text);
    if (written.find('.') != std::string_view::npos) continue;
    const std::string fields = with_hyphens(written);
    const auto by_day = read_as(fields, day_first_format);
    const auto by_month = read_as(fields, month_first_format);
    if (by_day.has_value() != by_month.has_value())
      return by_day ? DateOrder::day_first : DateOrder::month_first;
    if (doubtful.empty() && by_day != by_month) doubtful = written;
    if (by_day && written == doubtful) ++alike;
  }
  if (!doubtful.empty() && alike < texts.size())
    throw InputError(
        R"("{}" could have the day or the month first, and no other date shows which; write dates as 2024-05-10)",
        trim(doubtful));
  return DateOrder::day_first;
}

Timestamp TimestampReader::read(std::string_view text) {
  const std::string_view written = date_part(trim(text));
  if (written != date_) {
    date_ = written;
    midnight_.reset();
    if (const auto date = read_date(written, order_); date && date->ok())
      midnight_ = std::chrono::sys_seconds(std::chrono::sys_days(*date)).time_since_epoch().count();
  }
  const auto time = read_time(std::string(trim(text).substr(written.size())));
  if (!midnight_ || !time) {
    throw InputError(
        R"("{}" is not a date with a year of four digits and a time to the second; write it as "2024-05-10 18:15:46.68")",
        text);
  }
  return {*midnight_ + time->second, time->fraction};
}

int year_of(std::string_view date) {
  std::string numbers(date);
  std::ranges::replace_if(numbers, [](unsigned char c) { return std::isdigit(c) == 0; }, ' ');
  for (const std::string& run : split(numbers)) {
    const double year = parse_number(run.substr(0, 4)).value_or(0);
    if ((run.size() == 4 || run.size() == 8) && year >= 1850 && year < 2200)
      return static_cast<int>(year);
  }
  throw InputError(R"("{}" is not a date with a year of four digits; write it as 2024-09-14)",
                   date);
}

}  // namespace isopleth
