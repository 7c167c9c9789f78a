// Diminishing returns: how throughput answers to more of something, along each line of a cube.
#pragma once

#include <optional>

#include "analysis/goal.hpp"
#include "analysis/tally.hpp"

namespace isopleth {

inline constexpr double usual_efficiency_threshold = 0.7;

struct ScalingQuestion {
  std::size_t along = 0;
  /// One that is to be minimised, such as a time, counts by its inverse.
  Goal throughput;
  std::optional<std::string> cost{};
  double threshold = usual_efficiency_threshold;
  std::vector<std::string> where{};
  /// Visits no other steps.
  bool only_knees = false;
};

/// One feasible cell. Each line starts at its least feasible value of the axis.
struct ScalingStep {
  double metric = no_value;
  double cost = no_value;
  /// Throughput over the start's, and that over the growth of the axis.
  double speedup = 1;
  double efficiency = 1;
  /// Since the feasible cell before: the throughput gained for each unit of the axis, over the
  /// start's; and the cost added for each unit of throughput, unless none was gained.
  double marginal_efficiency = no_value;
  double marginal_cost = no_value;
  /// The line's first cell whose efficiency is below the threshold.
  bool is_knee = false;
};

struct ScalingAnswer {
  Tally tally;
  /// Those with a feasible cell, and those with a knee.
  Index lines = 0;
  Index knees = 0;
};

/// Of the row, only the axes are certain to be read.
using ScalingVisitor = std::function<void(const Row&, const ScalingStep&)>;

ScalingAnswer find_scaling(Scan& scan, const ScalingQuestion& question,
                           const ScalingVisitor& visit);

}  // namespace isopleth
