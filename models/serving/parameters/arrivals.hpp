// How many requests there are, and when they arrive: from clients, at a rate, or from a trace.
#pragma once

#include <optional>

#include "models/core/error.hpp"
#include "models/core/limits.hpp"
#include "models/core/text.hpp"
#include "models/readers/trace_file.hpp"
#include "models/serving/parameters/stages.hpp"
#include "models/serving/workload/load.hpp"

namespace isopleth::serving {

enum class Arrivals : std::uint8_t { poisson, constant };
inline constexpr auto arrivals_names =
    enum_names<Arrivals>({{Arrivals::poisson, "poisson"}, {Arrivals::constant, "constant"}});

enum class Measure : std::uint8_t { steady, whole_run };
inline constexpr auto measure_names =
    enum_names<Measure>({{Measure::steady, "steady"}, {Measure::whole_run, "whole_run"}});

struct ArrivalSettings {
  std::optional<Count> requests, concurrency;
  std::optional<double> rate;
  /// Of the gaps between arrivals, over the square of their mean.
  double gap_variance = 1;
  double rate_scale = 1;
  Count trace_copies = 1;
  std::optional<Measure> measure;
};

class ArrivalParameters {
  ParameterGroup group_;

  static Trace load_trace(const std::string& name, const std::filesystem::path& folder,
                          InputFiles& files) {
    return read_trace(files.stream(folder / name));
  }

  Key<Count> requests_ = group_.add_count(
      load_stage, most_requests,
      {.name = "requests",
       .meaning = "Requests in the run; of a trace, the first ones, in each copy",
       .otherwise =
           "all of a trace; ten or more for each client; or at a rate, enough for a steady state",
       .follows = {"trace", "concurrency", "request_rate", "output_len"}});
  Key<Count> concurrency_ = group_.add_count(
      load_stage, most_requests,
      {.name = "concurrency",
       .meaning = "Clients of all replicas, each waiting for one answer before it asks again",
       .otherwise = "1, without a request_rate or a trace's arrivals",
       .follows = {"request_rate", "trace"}});
  Key<double> request_rate_ =
      group_.add<double>(load_stage, {.name = "request_rate",
                                      .meaning = "Requests a second, to all replicas",
                                      .unit = "1/s",
                                      .minimum = 1e-6,
                                      .maximum = 1e9,
                                      .otherwise = "a closed loop, or a trace's",
                                      .is_circumstance = true});
  Key<Arrivals> arrivals_ =
      group_.add<Arrivals>(load_stage, {.name = "arrivals",
                                        .meaning = "How requests are spaced at a request_rate",
                                        .choices = arrivals_names.list(),
                                        .fallback = "poisson",
                                        .is_circumstance = true});
  Key<double> burstiness_ = group_.add<double>(
      load_stage,
      {.name = "burstiness",
       .meaning = "Shape of the gamma distribution of gaps, as in vLLM's benchmark: below 1 "
                  "is burstier than Poisson",
       .minimum = 0.01,
       .maximum = 1e6,
       .fallback = "1",
       .is_circumstance = true});

 public:
  SourceKey<Trace> trace = group_.add_source<Trace>(
      load_stage, load_trace,
      {.name = "trace",
       .meaning = "A file of requests in the format of Azure, Bailian, Mooncake, BurstGPT or Vidur",
       .otherwise = "a synthetic workload",
       .is_circumstance = true});

 private:
  Key<double> rate_scale_ = group_.add<double>(
      load_stage, {.name = "rate_scale",
                   .meaning = "How many times faster than recorded the trace is played",
                   .minimum = 1e-6,
                   .maximum = 1e9,
                   .fallback = "1",
                   .is_circumstance = true});
  Key<Count> trace_copies_ = group_.add_count(
      load_stage, most_requests,
      {.name = "trace_copies",
       .meaning = "Independent copies of the trace over the same time, each with its own prefixes "
                  "and offset",
       .fallback = "1",
       .is_circumstance = true});
  Key<Measure> measure_ = group_.add<Measure>(
      load_stage,
      {.name = "measure",
       .meaning = "Whether the run's start and final drain are left out, or counted as a "
                  "benchmark counts them",
       .choices = measure_names.list(),
       .otherwise = "steady, but whole_run for clients with a number of requests",
       .follows = {"concurrency", "requests"}});

 public:
  explicit ArrivalParameters(ModelSpec& spec) : group_{spec, "Load"} {}

  [[nodiscard]] ArrivalSettings read(const Point& point) const {
    return {.requests = point.find(requests_),
            .concurrency = point.find(concurrency_),
            .rate = point.find(request_rate_),
            .gap_variance = point[arrivals_] == Arrivals::constant ? 0 : 1 / point[burstiness_],
            .rate_scale = point[rate_scale_],
            .trace_copies = point[trace_copies_],
            .measure = point.find(measure_)};
  }

  /// `recorded` is the value of `trace`, if it has one.
  void check(const Point& point, const Trace* recorded, bool has_rollouts) const {
    const bool is_driven = point.has(concurrency_) || point.has(request_rate_);
    if (point.has(concurrency_) && point.has(request_rate_))
      throw InputError(
          "concurrency is a closed loop and request_rate an open one; give one of them");
    if (has_rollouts && (is_driven || recorded != nullptr || point.has(requests_)))
      throw InputError(
          "rollout_prompts is a load of its own; leave out concurrency, request_rate, requests and "
          "trace");
    if (recorded == nullptr) return;
    if (recorded->has_arrivals && is_driven) {
      throw InputError(
          "the trace has its own arrivals, so {} does not go with it; use rate_scale or "
          "trace_copies to change its rate",
          point.has(concurrency_) ? "concurrency" : "request_rate");
    }
    if (!recorded->has_arrivals && !is_driven)
      throw InputError(
          "the trace has lengths but no column of arrivals; give a request_rate or a concurrency");
    if (recorded->has_arrivals && point.value_or(requests_, 0) > std::ssize(recorded->requests)) {
      throw InputError("requests = {} is more than the trace's {}; lower it, or leave it out",
                       point[requests_], recorded->requests.size());
    }
    if (recorded->has_arrivals) check_size(point, *recorded);
  }

  void explain(Explanation& result, const Point& point, const Load& load) const {
    const bool is_replay = load.pattern.is_replay();
    if (!load.is_endless()) result.follow(requests_, load.pattern.requests / load.pattern.copies);
    result.follow(measure_, load.is_steady ? Measure::steady : Measure::whole_run);
    result.moot_if(load.is_one_batch(), "all requests start at once", measure_);
    if (load.clients > 0 && !is_replay && load.pattern.group == 0)
      result.follow(concurrency_, load.clients);
    result.moot_if(!is_replay, "there is no trace with arrivals", rate_scale_, trace_copies_);
    result.moot_if(!point.has(request_rate_), "there is no request_rate", arrivals_, burstiness_);
    result.moot_if(point.has(request_rate_) && point[arrivals_] == Arrivals::constant,
                   "arrivals are constant", burstiness_);
    if (load.pattern.trace != nullptr) note_trace(result, load.pattern);
  }

  void explain_no_count(Explanation& result, const char* because) const {
    result.moot_if(true, because, requests_);
  }
  void explain_no_window(Explanation& result, const char* because) const {
    result.moot_if(true, because, measure_);
  }

 private:
  void check_size(const Point& point, const Trace& recorded) const {
    const Count rows = point.value_or(requests_, std::ssize(recorded.requests));
    const Count copies = point[trace_copies_];
    if (real(rows) * real(copies) > most_requests) {
      throw InputError(
          "the trace's {} times trace_copies = {} is over the limit of {} requests; use fewer "
          "copies, or only the first rows with requests",
          counted(static_cast<std::size_t>(rows), "row"), copies, readable_number(most_requests));
    }
    const double hashes = real(std::ssize(recorded.prefix_blocks)) * real(rows * copies) /
                          real(std::ssize(recorded.requests));
    if (hashes > most_trace_hashes) {
      throw InputError("trace_copies = {} gives over {}, the limit; use fewer copies", copies,
                       counted(most_trace_hashes, "hash_id"));
    }
  }

  static void note_trace(Explanation& result, const Pattern& pattern) {
    const Trace& recorded = *pattern.trace;
    result.note_if(
        true, "The trace is in {}'s format, with {}{}.", recorded.format,
        counted(recorded.requests.size(), "request"),
        recorded.prefix_blocks.empty() ? " and no prefix hashes" : " and their prefix hashes");
    result.note_if(recorded.failed_rows > 0,
                   "Left out of the trace as failed, having no input or output tokens: {}.",
                   counted(recorded.failed_rows, "row"));
    result.note_if(recorded.rows_short_of_hashes > 0,
                   "In {}, hash_ids cover only the start of the prompt, at {} tokens each.",
                   counted(recorded.rows_short_of_hashes, "row"), recorded.prefix_block_tokens);
    result.note_if(!recorded.parents.empty() && recorded.has_arrivals,
                   "In events, a later turn of a conversation waits for its parent's answer.");
    result.note_if(recorded.orphans > 0,
                   "Taken as first turns, since their parents are not in the trace: {}.",
                   counted(recorded.orphans, "row"));
    result.note_if(pattern.requests > pattern.trace_rows,
                   "The trace starts over until there are enough requests.");
  }
};

}  // namespace isopleth::serving
