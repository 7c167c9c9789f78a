#include "models/serving/plan/read_load.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/error.hpp"
#include "models/serving/declarations.hpp"

namespace isopleth::serving {
namespace {

/// Ten, and more where answers have a long tail, which a short run would hardly sample.
Count requests_for_each_client(const Pattern& pattern) {
  return std::llround(10 * (1 + 4 * pattern.output_sigma * pattern.output_sigma));
}

Pattern read_pattern(const Point& point, const Trace* trace) {
  const Inputs& in = declarations().in;
  Pattern pattern{.trace = trace, .gap_variance = in.arrivals.read(point).gap_variance};
  in.lengths.read(point, pattern);
  in.rounds.read(point, pattern);
  if (trace != nullptr) {
    pattern.requests = std::ssize(trace->requests);
  } else if (const RolloutSettings rollouts = in.rollouts.read(point); rollouts.prompts) {
    pattern.group = rollouts.group_size;
    pattern.requests = *rollouts.prompts * pattern.group;
  }
  return pattern;
}

Load read_arrivals(const Point& point, const Trace* trace) {
  const Inputs& in = declarations().in;
  const ArrivalSettings arrivals = in.arrivals.read(point);
  const bool is_replay = trace != nullptr && trace->has_arrivals;
  Load load{.pattern = read_pattern(point, trace),
            .is_counted = is_replay || arrivals.requests || in.rollouts.read(point).prompts};
  const bool is_benchmark = arrivals.requests && !is_replay && !arrivals.rate;
  load.is_steady = arrivals.measure ? arrivals.measure == Measure::steady : !is_benchmark;
  Count& requests = load.pattern.requests;
  requests = arrivals.requests.value_or(requests);
  if (trace != nullptr) load.pattern.trace_rows = std::min(requests, std::ssize(trace->requests));
  if (arrivals.rate) return load.at_rate(*arrivals.rate);
  if (is_replay) {
    const Count copies = load.pattern.copies = arrivals.trace_copies;
    const double rate = recorded_rate(*trace, requests) * arrivals.rate_scale * real(copies);
    requests = load.pattern.trace_rows *= copies;
    if (std::isfinite(rate)) return load.at_rate(rate);
  }
  // Requests that all arrive at once are a client for each.
  load.clients = is_replay || load.pattern.group > 0 ? requests : arrivals.concurrency.value_or(1);
  if (requests == 0)
    requests = std::min(requests_for_each_client(load.pattern) * load.clients,
                        static_cast<Count>(most_requests) / load.pattern.rounds);
  load.clients = std::min(load.clients, requests);
  load.is_steady = load.is_steady && !load.is_one_batch();
  return load;
}

}  // namespace

Load read_load(const Point& point, const Trace* trace) {
  const Inputs& in = declarations().in;
  in.arrivals.check(point, trace, in.rollouts.read(point).prompts.has_value());
  const Load load = read_arrivals(point, trace);
  const Pattern& pattern = load.pattern;
  if (real(pattern.requests) * real(pattern.rounds) > most_requests)
    throw InputError("requests times rounds is over the limit of {:g}; use fewer", most_requests);
  if (pattern.rounds > 1 && real(pattern.contexts().second) > 4 * most_tokens)
    throw InputError("contexts could pass {:g} tokens; use fewer rounds, or give a max_output_len",
                     4 * most_tokens);
  return load;
}

}  // namespace isopleth::serving
