// Something to minimise or maximise over a cube's cells.
#pragma once

#include <optional>

#include "analysis/scan.hpp"

namespace isopleth {

struct Goal {
  std::string formula;
  bool maximize = false;
};

/// A goal at a scan's current cell. Less is better.
class Score {
 public:
  Score(Scan& scan, const Goal& goal);

  double operator()() const {
    return sign_ * (variable_ ? scan_->current()[*variable_] : expression_.value());
  }

  /// For each cell of the loaded box, ok or not.
  void of_box(std::vector<double>& scores) const;

 private:
  double sign_;
  Expression expression_;
  std::optional<std::size_t> variable_;
  Scan* scan_;
};

/// Those of the search that made the cube, if one did.
std::vector<Goal> search_goals(const CubeLayout& layout);

/// The first metric of the cube that has this purpose, to be made as good as it can be.
std::optional<Goal> goal_for(const CubeLayout& layout, Purpose purpose);

}  // namespace isopleth
