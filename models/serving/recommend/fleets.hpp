// The fleets worth screening for a question of serving. A pool's layout is judged alone, beside
// plenty of the other pool, so that only the few best of each need be paired.
#pragma once

#include "models/core/planner.hpp"

namespace isopleth::serving {

/// Whether the fleet is to carry a load that the user gave, and not as much as it can.
bool gives_load(const PlanProbe& probe);

/// The numbers of tokens that can be drafted; only zero without a draft.
std::vector<Count> drafts_to_try(PlanProbe& probe);

/// Each has a GPU, a layout and a number of replicas for every pool. Throws an `InputError` if no
/// layout can run.
std::vector<PlanSpace::Case> fleets_for(const PlanQuestion& question);

}  // namespace isopleth::serving
