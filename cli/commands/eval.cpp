#include "api/launch.hpp"
#include "cli/command.hpp"

namespace isopleth::cli {

Action eval_command(Arguments& arguments) {
  const auto& model = arguments.required("MODEL", "NAME", "See `isopleth models`");
  const auto& assignments =
      arguments.repeated("VALUES", "NAME=VALUE", "Parameters; see `isopleth models MODEL`");
  const auto& points =
      arguments.optional("--points", "TABLE",
                         "Evaluate each row of this table; its values win over the command line's");
  const auto& from = arguments.optional(
      "--from", "FILE", "Read the plan from a launch command or config; NAME=VALUE wins over it");
  const auto& keep =
      arguments.repeated("--keep", "COLUMN", "Pass this column of the table through");
  const auto& timeline = arguments.optional(
      "--timeline", "FILE", "Simulate events, and write them as a Chrome trace for Perfetto");
  const auto& records = arguments.optional(
      "--per-request", "FILE", "Simulate events, and write each request's times as CSV");
  const auto& periods = arguments.optional(
      "--periods", "FILE", "Write a fleet's load, replicas and latency over time as CSV");
  const auto& metrics = arguments.repeated(
      "--with", "METRIC", "Also compute a metric that costs a search, such as max_request_rate");
  const ModelArguments options{arguments};
  return [&, options](Invocation& call) {
    const api::PointQuery query{model, assignments, options.fidelity, options.seed().value_or(0),
                                metrics};
    const api::DetailFiles files{timeline, records, periods};
    if (!points) {
      if (!keep.empty()) throw InputError("--keep goes with --points");
      if (from) return api::evaluate_from(call.context, *from, query, files);
      return api::evaluate(call.context, query, files);
    }
    if (from || timeline || records || periods)
      throw InputError(
          "--from, --timeline, --per-request and --periods are for one point; leave out --points");
    call.printer.prefer(Format::csv);
    api::evaluate_file(
        call.context, query,
        {.path = *points, .keep = keep, .repeats_text = call.printer.format() == Format::csv},
        call.printer);
    return Answer{};
  };
}

}  // namespace isopleth::cli
