// How a plan of `training` shrinks to runs that are cheap to measure, and still like it.
#pragma once

#include "models/core/model_tools.hpp"

namespace isopleth::training {

const TrialRules& trial_rules();

}  // namespace isopleth::training
