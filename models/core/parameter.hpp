// A model declares each parameter once. Parsing, checks, help and the cube's attributes all come
// from that declaration. Every value travels as a `double`: a number in the declared unit, a
// boolean as 0 or 1, a name as its position in `choices`, and "not given" as NaN.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace isopleth {

using Count = std::int64_t;

constexpr double real(Count count) { return static_cast<double>(count); }

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
inline constexpr double unbounded = std::numeric_limits<double>::infinity();

enum class Kind : std::uint8_t {
  real,
  integer,
  boolean,
  choice,  ///< One of `choices`.
  source,  ///< A built-in name or a path, which the model loads. `choices` lists those loaded.
};

struct Parameter {
  std::string name;
  std::string meaning;
  Kind kind = Kind::real;
  std::string unit{};
  std::vector<std::string> choices{};
  double minimum = -unbounded;
  double maximum = unbounded;
  /// The value when none is given, as a user would write it.
  std::string fallback{};
  /// For a parameter without a fallback: what the model does when it is not given. A parameter with
  /// neither is required.
  std::string otherwise{};
  /// The parameters that `otherwise` reads.
  std::vector<std::string> follows{};
  /// For a boolean: a sweep that does not give it, and varies any of these parameters, turns it on.
  std::vector<std::string> on_where_varied{};
  /// Whether users are given it, as they are their load, and do not choose it.
  bool is_circumstance = false;
  std::string group{};
  /// The first stage of the model that reads it.
  int stage = 0;
  /// For a field with ways of its own to write a value, such as "27:30.5": it reads them all.
  double (*notation)(std::string_view text) = nullptr;

  [[nodiscard]] bool is_number() const { return kind == Kind::real || kind == Kind::integer; }
  [[nodiscard]] bool admits(double number) const;
};

/// Reads a value in the parameter's kind and unit, whatever its range. A source must be loaded.
double parse_unchecked(const Parameter& parameter, std::string_view text);

/// Reads a value and checks that it is whole where it must be, and within the declared range.
double parse_value(const Parameter& parameter, std::string_view text);

/// The same, with `place` before the message of an error.
double parse_at(std::string_view place, const Parameter& parameter, std::string_view text);

/// A value as a user would write it.
std::string format_value(const Parameter& parameter, double value);

/// The declared range in words, such as "at least 1".
std::string describe_range(const Parameter& parameter);

/// Where a model finds one of its parameters in a `Point`, and as what type.
template <class T>
struct Key {
  std::size_t index;
};

/// One value for each of a model's parameters.
class Point {
 public:
  Point(std::span<const double> values, std::span<const std::uint8_t> given)
      : values_(values), given_(given) {}

  /// Whether the user chose the value, as opposed to its being the fallback or absent.
  template <class T>
  [[nodiscard]] bool given(Key<T> key) const {
    return given_[key.index] != 0;
  }

  template <class T>
  [[nodiscard]] bool has(Key<T> key) const {
    return !std::isnan(values_[key.index]);
  }

  template <class T>
  T operator[](Key<T> key) const {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(static_cast<int>(values_[key.index]));
    } else {
      return static_cast<T>(values_[key.index]);
    }
  }

  template <class T>
  [[nodiscard]] T value_or(Key<T> key, std::type_identity_t<T> other) const {
    return has(key) ? (*this)[key] : other;
  }

  template <class T>
  [[nodiscard]] std::optional<T> find(Key<T> key) const {
    return has(key) ? std::optional<T>((*this)[key]) : std::nullopt;
  }

  template <class T>
  [[nodiscard]] std::optional<T> if_given(Key<T> key) const {
    return given(key) ? std::optional<T>((*this)[key]) : std::nullopt;
  }

 private:
  std::span<const double> values_;
  std::span<const std::uint8_t> given_;
};

/// The storage behind a `Point`.
struct PointValues {
  std::vector<double> values;
  std::vector<std::uint8_t> given;

  void give(std::size_t parameter, double value) {
    values[parameter] = value;
    given[parameter] = 1;
  }

  [[nodiscard]] Point point() const { return {values, given}; }
};

}  // namespace isopleth
