// More traffic of the kind that a trace records: more users over the same time, or the same for
// longer. A request that comes again has the same lengths, but is another text.
#pragma once

#include "models/serving/workload/workload.hpp"

namespace isopleth::serving {

/// The pattern's rows of its trace, with arrivals at one a second on average. Each copy but the
/// first is shifted round the recorded span by a random offset. A conversation that the end of the
/// span cuts keeps its shifted times, and gives them to its turns in their order.
TraceRows lay_copies(const Pattern& pattern, std::uint64_t seed);

/// Repeats or cuts `rows` to this many. Each repeat begins a mean gap after the one before ends.
void start_over(TraceRows& rows, std::size_t requests);

}  // namespace isopleth::serving
