#include "api/suggest.hpp"

#include "cli/run_arguments.hpp"

namespace isopleth::cli {

Action suggest_command(Arguments& arguments) {
  const SweepArguments sweep{arguments};
  const auto& runs = arguments.optional("--runs", "N", "How many runs to pick; by default 5");
  const auto& gpus = arguments.optional(
      "--max-gpus", "N", "The most GPUs in a run; by default 16, or any among candidates");
  const auto& candidates =
      arguments.optional("--candidates", "TABLE", "Pick among the runs of this table");
  const auto& keep =
      arguments.repeated("--keep", "COLUMN", "Pass over this column of the candidates");
  const auto& output = arguments.optional("-o,--output", "TABLE", "Write the runs here, as CSV");
  return [&, sweep](Invocation& call) {
    api::SuggestQuery query{
        .source = sweep.source(), .candidates = candidates, .keep = keep, .output = output};
    query.set_limits(runs, gpus);
    if (!output) call.printer.prefer(Format::csv);
    return api::suggest(call.context, query, call.printer);
  };
}

}  // namespace isopleth::cli
