// The sweep that screens a question of training: sizes of island, and every layout of each.
#pragma once

#include "models/core/planner.hpp"

namespace isopleth::training {

PlanSpace space_for(const PlanQuestion& question);

}  // namespace isopleth::training
