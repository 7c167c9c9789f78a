// The last stage for a column of points that differ only in the wide area's links and rounds.
#pragma once

#include <memory>
#include <vector>

#include "models/core/shortcuts.hpp"
#include "models/training/analytic/island.hpp"
#include "models/training/results/reporter.hpp"

namespace isopleth::training {

/// Where the evaluator keeps what it found for a column's first row.
struct FirstRow {
  const Fleet& fleet;
  const std::vector<IslandTimes>& islands;
  const StepTiming& timing;
  const Seconds& lockstep_wait;
  WideArea& wan;
  Reporter& reporter;
};

/// For equal islands, and any metrics but intervals. Null in the calculator, which runs no sweeps.
std::unique_ptr<ColumnEvaluator> run_columns(const FirstRow& first);

}  // namespace isopleth::training
