// How far to trust the time of a step, and the days and dollars that follow from it.
#pragma once

#include "models/core/evidence.hpp"
#include "models/training/plan/fleet.hpp"
#include "models/training/results/step_timing.hpp"

namespace isopleth::training {

FeatureSpec declared_features();
std::vector<Quantity> declared_quantities();

/// Those of the island that the others wait for.
void describe_step(const Fleet& fleet, const StepTiming& timing, Features& features);

/// `factor` is that of the step's time. The outcome has all its other metrics.
void report_intervals(const Outputs& out, double factor, Outcome& outcome);

}  // namespace isopleth::training
