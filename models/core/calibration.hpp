// What a model declares and answers so that its constants can be fitted to measurements.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth {

struct Constant : Parameter {
  /// How far stacks differ in it: the standard deviation of its logarithm. Zero is never fitted.
  double spread = 0;
  /// Whether it is fitted for each GPU architecture apart.
  bool per_architecture = false;
  /// Whether each stack, such as an inference engine, has a factor on it.
  bool per_stack = false;
};

/// A row in a model's table of constants, tied to the member of the struct that its code reads.
template <class Constants>
struct ConstantField {
  double Constants::* member;
  const char* name;
  const char* unit;
  double minimum;
  double maximum;
  double spread;
  const char* meaning;
};

template <class Constants, std::size_t Size>
std::vector<Constant> declare_constants(const std::array<ConstantField<Constants>, Size>& table,
                                        const std::vector<double Constants::*>& per_architecture,
                                        const std::vector<double Constants::*>& per_stack = {}) {
  std::vector<Constant> constants;
  constants.reserve(Size);
  for (const ConstantField<Constants>& row : table) {
    constants.push_back({{.name = row.name,
                          .meaning = row.meaning,
                          .unit = row.unit,
                          .minimum = row.minimum,
                          .maximum = row.maximum},
                         row.spread,
                         std::ranges::count(per_architecture, row.member) > 0,
                         std::ranges::count(per_stack, row.member) > 0});
  }
  return constants;
}

/// From one value for each row.
template <class Constants, std::size_t Size>
Constants fill_constants(const std::array<ConstantField<Constants>, Size>& table,
                         const std::vector<double>& values) {
  Constants constants{};
  for (std::size_t i = 0; i < Size; ++i) constants.*table.at(i).member = values.at(i);
  return constants;
}

/// What a profile's constants depend on. Either may be empty, for none in particular.
struct Platform {
  std::string architecture{};
  std::string stack{};

  /// "layer_us:hopper".
  [[nodiscard]] std::string name_of(const Constant& constant) const {
    return constant.name +
           (architecture.empty() && stack.empty() ? "" : ":" + architecture + stack);
  }
  auto operator<=>(const Platform&) const = default;
};

struct ConstantsAt {
  std::string architecture;
  /// One for each declared constant.
  std::vector<double> values;
  std::string stack{};
  /// The stack's, which `values` include; one for each, if the model has stacks.
  std::vector<double> factors{};
};

/// Who sends to whom, which decides what share of the bytes leaves a node.
enum class Exchange : std::uint8_t {
  rings,       ///< One for each of a node's cards, as in all-reduce, all-gather and broadcast.
  all_to_all,  ///< Each rank to every other.
  next_rank,   ///< Each rank to the one after it.
  with_root,   ///< One rank to or from every other.
};

/// A collective timed over a range of sizes.
struct LinkMeasurement {
  /// As the driver names it; empty if unknown.
  std::string device;
  Count ranks = 0;
  Count nodes = 0;
  Exchange exchange = Exchange::rings;
  /// What each rank sends, one way, in the largest messages.
  BytesPerSecond bandwidth = 0;
  /// For one step of a ring; only a reduction shows it.
  std::optional<Seconds> hop_latency{};
  /// Only an all-reduce has ways to send less than a ring does.
  bool is_all_reduce = false;
  /// Whether it did go round rings, where the log names the algorithm.
  std::optional<bool> used_rings{};
};

struct LoggedConstant {
  double value = 0;
  /// Whether the log shows it. Otherwise the log only bounds it, and a fit starts from the value.
  bool is_fixed = true;
};

/// By constant.
using LoggedConstants = std::map<std::size_t, LoggedConstant>;

struct LinkReading {
  LoggedConstants constants{};
  /// Sentences on how the measurement was understood, where that is not plain.
  std::vector<std::string> notes{};
};

}  // namespace isopleth
