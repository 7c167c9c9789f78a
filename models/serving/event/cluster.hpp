// Wires clients to pools, and runs them until every request is answered or rejected. Co-located
// serving is one pool that both prefills and decodes.
#pragma once

#include "models/serving/event/run_log.hpp"

namespace isopleth::serving {

/// These throw a `std::logic_error` if a request or a KV block is left over.
void run_cluster(const Scenario& scenario, RunLog& run_log);

/// For a scenario with an operation, whose requests are spread over this curve. The history has the
/// usage and the failures.
History run_in_operation(const Scenario& scenario, const LoadCurve& curve, RunLog& run_log);

/// Only `scenario.fleet`, in one role. Whatever that leaves to others takes no time.
void run_alone(const Scenario& scenario, Role role, RunLog& run_log);

}  // namespace isopleth::serving
