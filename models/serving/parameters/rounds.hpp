// Requests that have several rounds, as conversations and agents do.
#pragma once

#include "models/serving/cost/engine.hpp"
#include "models/serving/parameters/stages.hpp"
#include "models/serving/workload/workload.hpp"

namespace isopleth::serving {

class RoundParameters {
  ParameterGroup group_;

  static constexpr double most_rounds = 1000;

  Key<Count> rounds_ =
      group_.add_count(load_stage, most_rounds,
                       {.name = "rounds",
                        .meaning = "Turns of a conversation or an agent in each request",
                        .fallback = "1",
                        .is_circumstance = true});
  Key<Count> round_input_len_ =
      group_.add_count(load_stage, most_tokens,
                       {.name = "round_input_len",
                        .meaning = "Tokens that a user or a tool adds before each later round",
                        .fallback = "256",
                        .is_circumstance = true});
  Key<Count> round_output_len_ =
      group_.add_count(load_stage, most_tokens,
                       {.name = "round_output_len",
                        .meaning = "Tokens in the answer or tool call of each round but the last",
                        .otherwise = "as in the last",
                        .follows = {"output_len", "trace"},
                        .is_circumstance = true});
  Key<Count> reasoning_len_ = group_.add_count(
      load_stage, most_tokens,
      {.name = "reasoning_len",
       .meaning = "Hidden tokens before each round's answer, which later prompts leave out",
       .minimum = 0,
       .fallback = "0",
       .is_circumstance = true});
  Key<double> tool_delay_ = group_.add<double>(
      load_stage, {.name = "tool_delay",
                   .meaning = "Mean time that a tool takes between rounds; exponential",
                   .unit = "s",
                   .minimum = 0,
                   .maximum = 1e6,
                   .fallback = "0 s",
                   .is_circumstance = true});
  Key<double> think_time_ = group_.add<double>(
      load_stage, {.name = "think_time",
                   .meaning = "Mean time that a user takes between rounds; it adds to tool_delay",
                   .unit = "s",
                   .minimum = 0,
                   .maximum = 1e6,
                   .fallback = "0 s",
                   .is_circumstance = true});
  Key<SessionKv> session_kv_ = group_.add<SessionKv>(
      load_stage, {.name = "session_kv",
                   .meaning = "Between rounds, KV holds new requests off, lasts until its room is "
                              "needed, or is dropped",
                   .choices = session_kv_names.list(),
                   .otherwise = "evict with a prefix_cache, else recompute",
                   .follows = {"prefix_cache"}});
  Key<QueueOrder> queue_order_ = group_.add<QueueOrder>(
      load_stage,
      {.name = "queue_order",
       .meaning = "Who is admitted first: by arrival, later rounds, last rounds, or the "
                  "fewest uncached tokens",
       .choices = queue_order_names.list(),
       .fallback = "fcfs"});

 public:
  explicit RoundParameters(ModelSpec& spec) : group_{spec, "Rounds"} {}

  void read(const Point& point, Pattern& pattern) const {
    pattern.rounds = point[rounds_];
    pattern.round_input = point[round_input_len_];
    pattern.round_output = point.value_or(round_output_len_, 0);
    pattern.pause = point[tool_delay_] + point[think_time_];
    pattern.reasoning = point[reasoning_len_];
  }

  [[nodiscard]] SessionKv session_kv(const Point& point, bool prefix_cache) const {
    return point.value_or(session_kv_, prefix_cache ? SessionKv::evict : SessionKv::recompute);
  }
  [[nodiscard]] QueueOrder queue_order(const Point& point) const { return point[queue_order_]; }

  void explain(Explanation& result, const Point& point, const Pattern& pattern,
               bool prefix_cache) const {
    result.moot_if(pattern.rounds == 1, "there is one round", round_input_len_, round_output_len_,
                   tool_delay_, think_time_, session_kv_);
    result.moot_if(pattern.rounds == 1 && point[queue_order_] != QueueOrder::shortest_first,
                   "there is one round", queue_order_);
    result.follow(session_kv_, session_kv(point, prefix_cache));
    result.note_if(pattern.rounds > 1,
                   "TTFT, TPOT and their targets are for each round. Counts, rates and end-to-end "
                   "latency are for whole requests, with the pauses between rounds.");
  }

  void explain_no_reuse(Explanation& result, const char* because) const {
    result.moot_if(true, because, session_kv_);
  }
};

}  // namespace isopleth::serving
