// What a page shows of a plan beyond its stored metrics: intervals, where its time, memory and
// money go, and its course over a day. A cube seldom holds those, so plans are evaluated again.
#pragma once

#include <map>

#include "analysis/plan_points.hpp"
#include "models/core/catalog.hpp"

namespace isopleth {

struct Day {
  /// As `Findings::periods`.
  std::vector<std::vector<Finding>> periods{};
  /// The plan's circumstances that are numbers, such as its targets, by name.
  std::map<std::string, double> given{};
};

struct Details {
  /// The model's metrics that are a part of another or the end of an interval, and their wholes.
  std::vector<Metric> metrics{};
  /// The plans that there was time for, and a column over them for each metric.
  std::vector<Index> cells{};
  std::vector<std::vector<double>> columns{};
  std::map<Index, Day> days{};
  /// Why no plan could be evaluated, if none could.
  std::string obstacle{};
};

/// At the cube's own fidelity and seed, and in order: the `recommended` cells for up to half a
/// minute, and the `others` for a moment more. A program that costs money is never asked.
Details find_details(const Scan& scan, const Catalog& catalog,
                     const std::vector<Index>& recommended, const std::vector<Index>& others);

}  // namespace isopleth
