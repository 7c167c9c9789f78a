// `results check` and `results approve`: new race results into a release folder.
#pragma once

#include "models/core/model_tools.hpp"

namespace isopleth::running {

const ModelCommand& results_command();

}  // namespace isopleth::running
