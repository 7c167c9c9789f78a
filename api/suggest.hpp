// The runs to measure next, as a table for `calibrate`.
#pragma once

#include "models/core/answer.hpp"
#include "models/core/context.hpp"
#include "sweeps/sweep.hpp"

namespace isopleth::api {

struct SuggestQuery {
  SweepSource source;
  std::size_t runs = 5;
  std::optional<Count> most_gpus{};
  /// A table of runs to pick among, and its columns that are no parameters.
  std::optional<std::string> candidates{};
  std::vector<std::string> keep{};
  /// Where to write the rows as CSV, too.
  std::optional<std::string> output{};

  /// From text as users write it.
  void set_limits(const std::optional<std::string>& count, const std::optional<std::string>& gpus);
};

/// The notices say how far the runs should narrow the answer.
Answer suggest(const Context& context, const SuggestQuery& query, RowSink& rows);

}  // namespace isopleth::api
