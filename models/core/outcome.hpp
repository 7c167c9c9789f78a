// What a model answers for one point. A plan that cannot run is an answer too: it is infeasible,
// for a reason that the model has declared.
#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "models/core/enumeration.hpp"
#include "models/core/parameter.hpp"

namespace isopleth {

enum class Status : std::uint8_t { pending, ok, infeasible, failed };

inline constexpr auto status_names = enum_names<Status>({{Status::pending, "pending"},
                                                         {Status::ok, "ok"},
                                                         {Status::infeasible, "infeasible"},
                                                         {Status::failed, "failed"}});

constexpr std::string_view name_of(Status status) { return status_names.of(status); }

/// What a metric is to a planner, so that questions to a cube can choose it unasked.
enum class Purpose : std::uint8_t {
  none,
  cost,      ///< Of a fixed amount of work.
  spending,  ///< For a fixed amount of time.
  throughput,
  time,         ///< To finish, or to answer.
  requirement,  ///< 1 where the plan is acceptable.
  error,        ///< Of the closed form against events.
};
inline constexpr auto purpose_names = enum_names<Purpose>({{Purpose::none, ""},
                                                           {Purpose::cost, "cost"},
                                                           {Purpose::spending, "spending"},
                                                           {Purpose::throughput, "throughput"},
                                                           {Purpose::time, "time"},
                                                           {Purpose::requirement, "requirement"},
                                                           {Purpose::error, "error"}});

struct Metric {
  std::string name;
  std::string meaning;
  std::string unit{};
  /// Stored when a sweep has no `store`.
  bool headline = false;
  /// The metric that this and its siblings add up to, if any.
  std::string part_of{};
  /// Computed only when it is asked for by name.
  bool expensive = false;
  /// Whether it costs someone's money or hours, so that it is never computed twice or on a guess.
  bool is_paid = false;
  /// For an expensive one that only some parameters affect, their names. Cells that agree in those
  /// share one evaluation.
  std::vector<std::string> reads{};
  /// The column of an event simulation's `Records` that this is the mean of, if any.
  std::string mean_of{};
  /// How many times noisier than usual its measurements are; a fit counts its errors for less.
  double noise = 1;
  Purpose purpose = Purpose::none;
  /// For `low_M` and `high_M`: M.
  std::string interval_of{};
};

struct MetricKey {
  std::size_t index;
};

struct Reason {
  std::string name;
  std::string meaning;
  /// Of its `Shortfall`, where it has one.
  std::string unit{};
};

/// How far a plan is from a limit.
struct Shortfall {
  double value = no_value;
  double limit = no_value;

  [[nodiscard]] bool known() const { return !std::isnan(distance()); }

  [[nodiscard]] double distance() const {
    return std::abs(value - limit) / (limit == 0 ? 1 : std::abs(limit));
  }

  /// Keeps the nearer of the two, whichever order they arrive in.
  void keep_nearer(const Shortfall& other) {
    if (!other.known()) return;
    if (!known() || std::pair(other.distance(), other.value) < std::pair(distance(), value)) {
      *this = other;
    }
  }
};

/// "91.2 GB against 85.9 GB", or nothing where it is unknown.
std::string describe_shortfall(const Shortfall& shortfall, const std::string& unit);

struct Outcome {
  /// One for each declared metric. Where the point is infeasible, no cube stores them, but `eval`
  /// shows any that the model did set.
  std::vector<double> metrics;
  bool feasible = true;
  /// Positions in the model's lists.
  std::size_t reason = 0;
  std::size_t bottleneck = 0;
  Shortfall shortfall{};

  double& operator[](MetricKey key) { return metrics[key.index]; }

  template <class ReasonCode>
  void rule_out(ReasonCode code, Shortfall by = {}) {
    feasible = false;
    reason = static_cast<std::size_t>(code);
    shortfall = by;
  }
};

/// A cell whose model threw, by its row-major number.
struct Failure {
  std::uint64_t cell = 0;
  std::string message;
};

/// A candidate's claim to represent its cell; the least wins. The order is total, so the winner
/// does not depend on how candidates are split among workers.
struct Standing {
  /// Failures first, since they leave the winner unknown; then answers; then misses, nearest first.
  std::uint32_t tier = std::numeric_limits<std::uint32_t>::max();
  /// The objective to be minimised, or the distance of a miss.
  float score = 0;
  /// Position in file order, which breaks ties.
  std::uint64_t candidate = 0;

  auto operator<=>(const Standing&) const = default;
};

}  // namespace isopleth
