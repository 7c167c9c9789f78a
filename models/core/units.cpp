#include "models/core/units.hpp"

#include <charconv>
#include <cmath>
#include <map>
#include <string>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

enum class Dimension { bandwidth, size, duration, tokens };

struct Unit {
  Dimension dimension;
  double in_base_units;
};

using UnitTable = std::multimap<std::string, Unit, std::less<>>;

UnitTable make_units() {
  UnitTable table;
  const auto add = [&](Dimension dimension, double factor,
                       std::initializer_list<std::string> symbols) {
    for (const std::string& symbol : symbols) table.emplace(symbol, Unit{dimension, factor});
  };
  const std::map<std::string, double> prefixes = {
      {"", 1},     {"k", 1e3},     {"K", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12},
      {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}};
  for (const auto& [prefix, factor] : prefixes) {
    add(Dimension::size, factor, {prefix + "B", prefix + "byte", prefix + "bytes"});
    add(Dimension::bandwidth, factor,
        {prefix + "B/s", prefix + "Bps", prefix + "B/sec", prefix + "byte/s"});
    add(Dimension::bandwidth, factor / 8,
        {prefix + "b/s", prefix + "bps", prefix + "b/sec", prefix + "bit/s", prefix + "bits/s"});
  }
  add(Dimension::duration, 1e-9, {"ns"});
  add(Dimension::duration, microsecond, {"us", "µs", "μs", "usec", "microseconds"});
  add(Dimension::duration, millisecond, {"ms", "msec", "millisecond", "milliseconds"});
  add(Dimension::duration, 1, {"s", "sec", "secs", "second", "seconds"});
  add(Dimension::duration, 60, {"min", "mins", "minute", "minutes"});
  add(Dimension::duration, hour, {"h", "hr", "hrs", "hour", "hours"});
  add(Dimension::duration, day, {"d", "day", "days"});
  add(Dimension::duration, 7 * day, {"week", "weeks"});
  add(Dimension::tokens, 1, {"tokens"});
  add(Dimension::tokens, 1e3, {"k", "K"});
  add(Dimension::tokens, 1e6, {"M"});
  add(Dimension::tokens, 1e9, {"B", "G"});
  add(Dimension::tokens, 1e12, {"T"});
  return table;
}

const UnitTable& all_units() {
  static const UnitTable table = make_units();
  return table;
}

/// "B" is both bytes and billions: without a dimension, it is bytes.
std::optional<Unit> find_unit(std::string_view symbol, std::optional<Dimension> dimension = {}) {
  for (auto [entry, end] = all_units().equal_range(symbol); entry != end; ++entry) {
    if (!dimension || entry->second.dimension == *dimension) return entry->second;
  }
  return std::nullopt;
}

/// Any letter case will do where it leaves one meaning. But Gb is an eighth of GB, and a guess
/// would cost a factor of eight.
std::optional<Unit> find_written_unit(std::string_view symbol, Dimension dimension) {
  if (const auto exact = find_unit(symbol, dimension)) return exact;
  const std::string lower = lower_case(symbol);
  std::optional<Unit> found;
  for (const auto& [known, unit] : all_units()) {
    if (unit.dimension != dimension || lower_case(known) != lower) continue;
    if ((found && found->in_base_units != unit.in_base_units) ||
        (dimension == Dimension::size && symbol != lower && symbol.ends_with('b')))
      throw InputError(
          R"("{}" could be bits or bytes; write {})", symbol,
          dimension == Dimension::size ? "GB for bytes" : "Gb/s for bits, and GB/s for bytes");
    found = unit;
  }
  return found;
}

std::string_view how_to_write(Dimension dimension) {
  switch (dimension) {
    case Dimension::bandwidth:
      return R"(a bandwidth, such as "10 Gb/s" (bits) or "50 GB/s" (bytes))";
    case Dimension::size:
      return R"(a size, such as "80 GB" or "80 GiB")";
    case Dimension::duration:
      return R"(a duration, such as "50 ms", "4 h" or "60 d")";
    case Dimension::tokens:
      break;
  }
  return R"(a number of tokens, such as "300B" or "2T")";
}

struct LeadingNumber {
  double value;
  std::string_view rest;
};

std::optional<LeadingNumber> leading_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  return LeadingNumber{value, trim(text.substr(static_cast<std::size_t>(end - text.data())))};
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  const auto number = leading_number(text);
  if (!number || !number->rest.empty()) return std::nullopt;
  return number->value;
}

bool needs_unit(std::string_view unit) {
  const auto found = find_unit(unit);
  return found && found->dimension != Dimension::tokens;
}

bool is_duration(std::string_view unit) { return find_unit(unit, Dimension::duration).has_value(); }

double parse_quantity(std::string_view text, std::string_view unit) {
  const auto number = leading_number(text);
  if (number && (number->rest.empty() || number->rest == unit)) return number->value;
  if (number && number->rest.starts_with(',')) {
    throw InputError(
        R"("{}" has a comma, which could mark decimals or thousands; write decimals with a point, and no separators)",
        text);
  }
  const auto wanted = find_unit(unit);
  if (!wanted) {
    if (number && lower_case(number->rest) == "k") {
      throw InputError(R"("{}" is ambiguous; write {} or {})", text, number->value * 1000,
                       number->value * 1024);
    }
    throw InputError(R"("{}" is not a number)", text);
  }
  const auto given = number ? find_written_unit(number->rest, wanted->dimension) : std::nullopt;
  if (!number || !given) {
    throw InputError(R"("{}" is not {})", text, how_to_write(wanted->dimension));
  }
  const double converted = number->value * given->in_base_units / wanted->in_base_units;
  if (!std::isfinite(converted)) throw InputError(R"("{}" is too large)", text);
  return converted;
}

std::map<std::string, double> conversions_to(std::string_view unit) {
  std::map<std::string, double> factors;
  const std::optional<Unit> wanted = find_unit(unit);
  for (const auto& [symbol, other] : all_units()) {
    if (wanted && other.dimension == wanted->dimension)
      factors[symbol] = other.in_base_units / wanted->in_base_units;
  }
  return factors;
}

Seconds parse_duration(std::string_view text) {
  Seconds total = 0;
  std::string_view rest = trim(text);
  if (const std::vector<std::string> clock = split(rest, ":"); clock.size() == 3) {
    for (const std::string& part : clock)
      total = 60 * total + parse_number(part).value_or(std::nan(""));
    rest = "";
  }
  while (const auto number = leading_number(rest)) {
    const std::string_view symbol =
        number->rest.substr(0, number->rest.find_first_of("0123456789"));
    const auto unit =
        find_written_unit(trim(symbol) == "m" ? "min" : trim(symbol), Dimension::duration);
    if (!unit || number->value < 0) break;
    total += number->value * unit->in_base_units;
    rest = number->rest.substr(symbol.size());
  }
  if (!rest.empty() || !(total > 0) || std::isinf(total))
    throw InputError(R"("{}" is not a duration; write it with units, such as "90s" or "3h50m")",
                     text);
  return total;
}

double round_coordinate(double value) {
  if (std::abs(value) < 1e6 && std::round(value * 1e6) / 1e6 == value) return value;
  return parse_number(fmt::format("{:.12g}", value)).value_or(value);
}

}  // namespace isopleth
