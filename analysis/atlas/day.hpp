// How the plans of a cube fare over time. A cube holds only totals, so they are evaluated again.
#pragma once

#include <map>
#include <optional>

#include "analysis/plan_points.hpp"
#include "models/core/catalog.hpp"

namespace isopleth {

struct Day {
  /// As `Findings::periods`.
  std::vector<std::vector<Finding>> periods{};
  /// The plan's circumstances that are numbers, such as its targets, by name.
  std::map<std::string, double> given{};
  /// Why the plan could not be evaluated, if it could not.
  std::string obstacle{};
};

class DayReplay {
 public:
  /// All evaluations together. One that is expected to pass this is not begun.
  static constexpr double most_seconds = 30;

  DayReplay(const CubeLayout& layout, const Catalog& catalog);
  DayReplay(const DayReplay&) = delete;
  DayReplay& operator=(const DayReplay&) = delete;

  /// At the cube's own fidelity and seed.
  Day of(const Row& plan);

 private:
  [[nodiscard]] Day evaluate(const Sweep& sweep, const Row& plan) const;

  const CubeLayout& layout_;
  /// Empty where the model cannot be asked again, and then why.
  std::optional<Sweep> sweep_;
  std::string obstacle_;
  double seconds_spent_ = 0;
  double seconds_expected_ = 0;
};

}  // namespace isopleth
