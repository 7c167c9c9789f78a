// How a plan of `serving` shrinks to runs that are cheap to measure, and still like it.
#pragma once

#include "models/core/model_tools.hpp"

namespace isopleth::serving {

const TrialRules& trial_rules();

}  // namespace isopleth::serving
