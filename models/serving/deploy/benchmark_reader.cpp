#include "models/serving/deploy/benchmark_reader.hpp"

#include "models/core/model_tools.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/llm/checkpoint_name.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/logged_runs.hpp"
#include "models/serving/cost/speculation.hpp"
#include "models/serving/deploy/benchmark_results.hpp"
#include "models/serving/deploy/launch/checkpoints.hpp"

namespace isopleth::serving {
namespace {

bool is_benchmark_result(const InputFile& file) {
  if (!is_json(file)) return false;
  const Table rows = parse_json_rows(file);
  return index_named(rows.columns, "num_prompts") || index_named(rows.columns, "mean_ttft_ms");
}

/// The chance for each drafted token at which a step gives that many on average.
double rate_for(Count drafts, double accepted_length) {
  constexpr int halvings = 20;
  double low = 0;
  double high = 1;
  for (int i = 0; i < halvings; ++i) {
    const double middle = (low + high) / 2;
    (Speculation::at_rate(drafts, middle).mean_tokens() < accepted_length ? low : high) = middle;
  }
  return (low + high) / 2;
}

void add_speculation(BenchmarkRun& run, PointRequest& request) {
  if (run.accepted_length <= 1 && run.server["speculative_tokens"].empty()) return;
  const std::size_t tokens = request.spec().parameter_index("speculative_tokens");
  const double drafts =
      request.gives("speculative_tokens") || run.server["speculative_tokens"].empty()
          ? request.point.values[tokens]
          : request.settings.parse(tokens, run.server["speculative_tokens"]);
  if (!(drafts + 1 >= run.accepted_length))
    throw InputError(
        "its steps gave {:.3g} tokens each; give the speculative_tokens that were drafted",
        run.accepted_length);
  if (run.accepted_length > 0 && !request.gives("acceptance_by_position")) {
    run.server["acceptance_rate"] =
        fmt::format("{:.3f}", rate_for(static_cast<Count>(drafts), run.accepted_length));
  }
  if (!request.gives("draft_llm")) run.server["draft_head"] = "true";
}

/// The run's load, and what it shows of the server where the user has not spoken.
BenchmarkRun::Values columns_of(BenchmarkRun run, const LogCall& call) {
  PointRequest& request = call.request;
  if (!request.gives("llm") && !run.checkpoint.empty())
    run.server["llm"] = builtin_llm_like(run.checkpoint);
  if (const auto format =
          weight_format_named_in(run.quantization_hints, launch::stated_weight_format(request)))
    run.server["weight_dtype"] = weight_format_names.of(*format);
  add_speculation(run, request);
  run.load.merge(take_parameters(run.server, call));
  return run.load;
}

void read_benchmark(const LogCall& call) {
  const std::string& origin = call.file.origin;
  Table results = parse_json_rows(call.file);
  at(origin, [&] { keep_only(results, call.only); });
  const auto [runs, warnings] = read_benchmark_results(results, origin);
  for (const std::string& warning : warnings) call.notices.push_back("warning: " + warning);
  if (runs.empty())
    throw InputError("{} has no run that can be fitted: {}", origin, join(warnings, "; "));
  if (!call.request.gives("gpu")) {
    call.notices.push_back(fmt::format(
        "warning: {} does not name its GPU; give gpu=NAME, and tp=N, unless the defaults are right",
        origin));
  }

  for (const BenchmarkRun& run : runs) {
    if (call.request.gives("llm") && run.checkpoint != runs.front().checkpoint)
      throw InputError("{} has runs of {} and {}; pick one with --only model_id=NAME", origin,
                       runs.front().checkpoint, run.checkpoint);
    add_run(call.runs, run.line,
            at(fmt::format("{}:{}", origin, run.line), [&] { return columns_of(run, call); }));
  }
}

}  // namespace

const LogReader& benchmark_reader() {
  static const LogReader reader{"a serving benchmark", is_benchmark_result, read_benchmark};
  return reader;
}

}  // namespace isopleth::serving
