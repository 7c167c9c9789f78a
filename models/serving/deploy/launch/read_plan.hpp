// The plan that a script's servers and router add up to.
#pragma once

#include "models/core/launcher.hpp"

namespace isopleth::serving::launch {

/// As `Launcher::read`.
std::vector<Assignment> read_plan(const InputFile& file, PointRequest& given,
                                  std::vector<std::string>& notices);

}  // namespace isopleth::serving::launch
