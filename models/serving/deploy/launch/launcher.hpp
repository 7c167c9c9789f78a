// A plan of `serving` as the script that starts it, and such a script as a plan. One way, a plan
// becomes a `Job`, each of its pools a command in the engine's `Dialect`, and those a script. The
// other way, the commands are found in a file, their `Options` are read by the dialect, and what
// the servers show is merged.
#pragma once

#include "models/core/launcher.hpp"

namespace isopleth::serving {

const Launcher& engine_launcher();

}  // namespace isopleth::serving
