// Quantities as people write them ("10 Gb/s", "80 GiB", "60 d", "2T"). At the edges of the program
// a value is in its declared unit; inside a model it is in the base units named here.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace isopleth {

using Seconds = double;
using Bytes = double;
using BytesPerSecond = double;
using Flops = double;
using FlopsPerSecond = double;
using Dollars = double;

inline constexpr Bytes gigabyte = 1e9;
inline constexpr BytesPerSecond gigabit_per_second = 1e9 / 8;
inline constexpr FlopsPerSecond teraflops = 1e12;
inline constexpr Seconds microsecond = 1e-6;
inline constexpr Seconds millisecond = 1e-3;
inline constexpr Seconds hour = 3600;
inline constexpr Seconds day = 24 * hour;

/// The whole of `text` as a finite number, if it is one.
std::optional<double> parse_number(std::string_view text);

/// Whether `unit` measures a bandwidth, a size or a duration, where a bare number is a guess.
bool needs_unit(std::string_view unit);

bool is_duration(std::string_view unit);

/// Reads a quantity and converts it to `unit`. A bare number is taken to be in `unit` already; the
/// caller decides whether that is allowed. The unit "tokens" takes k, M, B and T.
double parse_quantity(std::string_view text, std::string_view unit);

/// Every symbol that `parse_quantity` converts to `unit`, and what one of it is in that unit.
std::map<std::string, double> conversions_to(std::string_view unit);

/// A positive duration, which may have several parts: "3h50m", "90 s", "1:30:00".
Seconds parse_duration(std::string_view text);

/// Rounds to 12 digits, so that 100 Mb/s and 0.1 Gb/s are one coordinate on every machine.
double round_coordinate(double value);

}  // namespace isopleth
