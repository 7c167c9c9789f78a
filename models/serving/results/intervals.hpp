// How far to trust latency, throughput and capacity.
//
// Clients slow down with their server, but arrivals at a rate do not. To a queue, a stack that is
// slower by some factor is the same stack under that much more load, on a clock that runs that
// much slower. So in an open loop the closed form is asked at both ends of the interval.
#pragma once

#include "models/serving/metrics.hpp"
#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

std::vector<Quantity> declared_quantities();

/// What the highest rate that meets the targets is multiplied by, at either end.
std::pair<double, double> capacity_range(Predictor& closed_form, const Scenario& scenario,
                                         const std::vector<double>& factors);

/// `factors` are those of the quantities. `outcome` has all other metrics but the costs.
void report_intervals(const Outputs& out, const Scenario& scenario,
                      const std::vector<double>& factors, Predictor& closed_form, Outcome& outcome);

}  // namespace isopleth::serving
