// The results that vLLM's and SGLang's serving benchmarks save, in the terms of `serving`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/readers/table.hpp"

namespace isopleth::serving {

struct BenchmarkRun {
  /// By name, as a user would write them. An empty one is not known.
  using Values = std::map<std::string, std::string>;

  std::size_t line = 0;
  /// The load that was sent, and the `measured_*` columns.
  Values load{};
  /// What the result says of the server.
  Values server{};
  std::string checkpoint{};
  /// Names that may show how the weights were quantised, the surest first.
  std::vector<std::string> quantization_hints{};
  /// The mean number of tokens that a step gave, where the server speculated; else zero.
  double accepted_length = 0;
};

struct BenchmarkRuns {
  std::vector<BenchmarkRun> runs;
  /// About runs that were left out, or that may not belong together.
  std::vector<std::string> warnings;
};

/// `results` has a row for each saved result.
BenchmarkRuns read_benchmark_results(const Table& results, const std::string& origin);

}  // namespace isopleth::serving
