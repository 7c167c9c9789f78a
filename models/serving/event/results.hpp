// Reads a finished simulation's log. TTFT, TPOT and their percentiles are as in vLLM's serving
// benchmark: TPOT is a request's time after its first token over its other tokens, for those that
// have any, and percentiles interpolate linearly.
#pragma once

#include "models/core/records.hpp"
#include "models/serving/event/steady_state.hpp"

namespace isopleth::serving {

/// The first `counted` rows are the run that was asked for. Any others are there only to give the
/// `measured` ones a steady state.
Report summarise(const Scenario& scenario, const RunLog& run_log, std::size_t counted,
                 Rows measured);

/// Gives each period of the history its requests. The run must be an open loop.
void add_requests(History& history, const Targets& targets, const RunLog& run_log);

/// A row for each of those rounds. Its first columns make it a trace.
Records request_records(const RunLog& run_log, std::size_t counted);

/// Each request's wait, prefill, handover and decode, beside the replica of `pool` that ended it.
void add_request_spans(const RunLog& run_log, const char* pool, Timeline& timeline);

}  // namespace isopleth::serving
