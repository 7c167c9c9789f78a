// A plan of serving in plain sentences.
#pragma once

#include "models/core/planner.hpp"

namespace isopleth::serving {

std::string describe_fleet(PlanProbe& probe, const Candidate& plan);

/// Its load, its latencies and its cost, with their intervals; and what bounds it.
std::vector<std::string> account_for_fleet(PlanProbe& probe, const Candidate& plan);

/// "ttft_slo to 412 ms" for each target that it misses.
std::vector<std::string> targets_to_relax(PlanProbe& probe, const Candidate& plan);

/// The largest ratio of a latency to its target; zero without targets.
double worst_excess(PlanProbe& probe, const Candidate& plan);

}  // namespace isopleth::serving
