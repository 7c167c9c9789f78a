// The shell script for a job. One server on one host is one command. Anything more is a function
// for each pool, which the script calls for the replicas of the host that it is run on.
#pragma once

#include "models/core/launcher.hpp"
#include "models/serving/deploy/launch/dialect.hpp"

namespace isopleth::serving::launch {

LaunchScript write_script(const Job& job);

}  // namespace isopleth::serving::launch
