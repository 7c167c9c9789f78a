// Reads the results of vLLM's and SGLang's serving benchmarks as measured runs. What they do not
// say of the server comes from the user.
#pragma once

namespace isopleth {
struct LogReader;
}

namespace isopleth::serving {

const LogReader& benchmark_reader();

}  // namespace isopleth::serving
