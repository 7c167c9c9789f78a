// How far to trust a plan in a cube: its caveats, and the intervals that the cube does not store.
#pragma once

#include <optional>

#include "analysis/goal.hpp"
#include "analysis/plan_points.hpp"
#include "models/core/answer.hpp"
#include "models/core/catalog.hpp"

namespace isopleth {

class PlanTrust {
 public:
  /// The intervals are those of the metrics that the goals read.
  PlanTrust(const Scan& scan, const Catalog& catalog, const std::vector<Goal>& goals);
  PlanTrust(const PlanTrust&) = delete;
  PlanTrust& operator=(const PlanTrust&) = delete;

  [[nodiscard]] std::vector<Heading> interval_headings() const;

  struct Found {
    std::vector<double> interval_ends;
    std::vector<std::string> caveats;
  };
  /// It asks the closed form. For a cube made by events, that gives each interval's width.
  Found of(const Row& row);

 private:
  struct IntervalEnd {
    std::size_t metric, of_metric, of_variable;
  };

  const Scan& scan_;
  /// Empty where the model cannot be asked again, and then why.
  std::optional<Sweep> sweep_;
  std::vector<std::string> unchecked_;
  std::optional<Frame> frame_;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<IntervalEnd> ends_;
};

}  // namespace isopleth
