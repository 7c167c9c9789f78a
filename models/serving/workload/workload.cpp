#include "models/serving/workload/workload.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <utility>

#include <boost/random/gamma_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include "models/serving/workload/rounds.hpp"
#include "models/serving/workload/trace_copies.hpp"

namespace isopleth::serving {
namespace {

enum class Stream : std::uint8_t { lengths, arrivals, prefixes, rounds };

boost::random::mt19937_64 stream(std::uint64_t seed, Stream which) {
  return boost::random::mt19937_64(seed << 2 | static_cast<std::uint64_t>(which));
}

void draw_lengths(TraceRows& workload, const Pattern& pattern, std::uint64_t seed) {
  auto random = stream(seed, Stream::lengths);
  const boost::random::uniform_int_distribution<Count> input(pattern.shortest(pattern.input),
                                                             pattern.input);
  const boost::random::uniform_int_distribution<Count> output(pattern.shortest(pattern.output),
                                                              pattern.output);
  for (Request& request : workload.requests) {
    request.input = static_cast<std::int32_t>(input(random));
    request.output = static_cast<std::int32_t>(output(random));
  }
}

void draw_prefixes(TraceRows& workload, const Pattern& pattern, std::uint64_t seed) {
  auto random = stream(seed, Stream::prefixes);
  const boost::random::uniform_int_distribution<Count> prefix(1, pattern.prefixes);
  for (Request& request : workload.requests) {
    request.first_block = static_cast<std::uint32_t>(workload.prefix_blocks.size());
    request.blocks = request.input >= pattern.prefix_tokens ? 1 : 0;
    workload.prefix_blocks.push_back(static_cast<std::uint32_t>(prefix(random)));
  }
}

/// The requests of a group get the prompt of its first, in blocks that they all share.
void share_prompts(TraceRows& workload, const Pattern& pattern, Count block) {
  const Count common = pattern.prefix_tokens / block;
  const std::vector<std::uint32_t> beginnings = std::exchange(workload.prefix_blocks, {});
  const auto group = static_cast<std::size_t>(pattern.group);
  for (std::size_t first = 0; first < workload.requests.size(); first += group) {
    const std::int32_t input = workload.requests[first].input;
    const auto start = static_cast<std::uint32_t>(workload.prefix_blocks.size());
    for (Count i = 0; i < input / block; ++i) {
      const Count number = i < common && input >= pattern.prefix_tokens
                               ? beginnings[first] * common + i
                               : (pattern.prefixes + 1) * common + start + i;
      workload.prefix_blocks.push_back(static_cast<std::uint32_t>(number));
    }
    for (std::size_t i = first; i < std::min(first + group, workload.requests.size()); ++i)
      workload.requests[i] = {.input = input,
                              .output = workload.requests[i].output,
                              .first_block = start,
                              .blocks = static_cast<std::uint32_t>(input / block)};
  }
}

/// Gaps follow a gamma distribution, as in vLLM's benchmark.
void draw_arrivals(TraceRows& workload, double gap_variance, std::uint64_t seed) {
  auto random = stream(seed, Stream::arrivals);
  const double variance = gap_variance > 0 ? gap_variance : 1;
  boost::random::gamma_distribution<double> gap(1 / variance, variance);
  Seconds now = 0;
  for (Request& request : workload.requests) {
    request.arrival = now;
    now += gap_variance > 0 ? gap(random) : 1;
  }
}

TraceRows draw_requests(Workload& workload, const Pattern& pattern, std::uint64_t seed) {
  constexpr Count blocks_in_a_prompt = 32;
  const Count block = pattern.group > 0 ? std::max<Count>(1, pattern.input / blocks_in_a_prompt)
                                        : pattern.prefix_tokens;
  workload.prefix_block_tokens = static_cast<std::int32_t>(block);
  TraceRows rows{.requests = std::vector<Request>(static_cast<std::size_t>(pattern.requests))};
  draw_lengths(rows, pattern, seed);
  if (pattern.prefix_tokens > 0) draw_prefixes(rows, pattern, seed);
  if (pattern.group > 0) {
    share_prompts(rows, pattern, block);
  } else if (pattern.prefix_tokens > 0 && pattern.warm_cache) {
    workload.warm_prefixes = pattern.prefixes;
  }
  draw_arrivals(rows, pattern.gap_variance, seed);
  return rows;
}

bool is_as_recorded(const Pattern& pattern) {
  return pattern.is_replay() && pattern.sampled_from == 0 &&
         (pattern.requests == pattern.trace_rows || pattern.loops);
}

TraceRows replay_requests(const Pattern& pattern, std::uint64_t seed) {
  // The streams of `stream` are all taken, and those of seeds this high are free.
  constexpr std::uint64_t for_offsets = std::uint64_t{1} << 61U;
  TraceRows rows = lay_copies(pattern, stream(seed ^ for_offsets, Stream::arrivals)());
  start_over(rows, static_cast<std::size_t>(pattern.requests));
  if (!is_as_recorded(pattern)) rows.parents = {};
  if (!is_as_recorded(pattern) || pattern.recorded().back().arrival == 0)
    draw_arrivals(rows, pattern.gap_variance, seed);
  return rows;
}

Workload new_workload(const Pattern& pattern, std::uint64_t seed) {
  Workload workload{pattern.trace != nullptr ? *pattern.trace : Trace{}};
  workload.group = std::max<Count>(1, pattern.group);
  if (is_as_recorded(pattern) && pattern.is_plain() && pattern.copies == 1 &&
      pattern.requests == pattern.trace_rows && pattern.requests == std::ssize(workload.requests) &&
      workload.rate < unbounded)
    return workload;
  TraceRows rows = pattern.trace != nullptr ? replay_requests(pattern, seed)
                                            : draw_requests(workload, pattern, seed);
  if (!pattern.is_plain()) {
    workload.rounds = pattern.rounds;
    workload.turns = unfold_rounds(rows, pattern, stream(seed, Stream::rounds)());
  }
  workload.set_rows(std::move(rows));
  return workload;
}

/// Each thread, and each fidelity within one, would otherwise lay out its own.
Workload shared_workload(const Pattern& pattern, std::uint64_t seed) {
  struct Lease {
    Pattern pattern;
    std::uint64_t seed = 0;
    /// Tells the trace from a later one at the same address.
    SharedSpan<Request> source;
    /// Held while the workload is made.
    std::mutex making;
    Workload workload{};
  };
  static std::mutex mutex;
  static std::vector<std::weak_ptr<Lease>> leases;
  const std::shared_ptr<Lease> lease = [&] {
    const std::scoped_lock lock(mutex);
    std::erase_if(leases, [](const std::weak_ptr<Lease>& one) { return one.expired(); });
    for (const std::weak_ptr<Lease>& one : leases) {
      std::shared_ptr<Lease> held = one.lock();
      if (held && held->pattern == pattern && held->seed == seed &&
          held->source.data() == pattern.trace->requests.data())
        return held;
    }
    auto made = std::make_shared<Lease>();
    made->pattern = pattern;
    made->seed = seed;
    made->source = pattern.trace->requests;
    leases.push_back(made);
    return made;
  }();
  const std::scoped_lock lock(lease->making);
  if (lease->workload.requests.empty()) lease->workload = new_workload(pattern, seed);
  Workload workload = lease->workload;
  workload.lease = lease;
  return workload;
}

}  // namespace

Count Pattern::shortest(Count length) const {
  return std::max<Count>(1, std::llround((1 - spread) * real(length)));
}

std::pair<Count, Count> Pattern::contexts() const {
  std::array ends{Request{.input = static_cast<std::int32_t>(shortest(input)),
                          .output = static_cast<std::int32_t>(shortest(output))},
                  Request{.input = static_cast<std::int32_t>(input),
                          .output = static_cast<std::int32_t>(output)}};
  if (trace != nullptr) {
    const auto [least, greatest] = std::ranges::minmax(recorded(), {}, last_context);
    ends = {least, greatest};
  }
  const auto context = [&](const Request& request, double share, double deviations) {
    const auto [all, hidden] = generate(
        *this, round_output > 0 ? std::llround(share * real(round_output)) : request.output, share,
        deviations);
    return request.input + (rounds - 1) * (all - hidden + std::llround(share * real(round_input))) +
           generate(*this, request.output, share, deviations).all - 1;
  };
  return {context(ends[0], 1 - spread, -longest_tail), context(ends[1], 1, longest_tail)};
}

Count Pattern::longest_prompt() const {
  if (rounds > 1) return contexts().second;
  if (trace == nullptr) return input;
  return std::ranges::max(recorded(), {}, &Request::input).input;
}

std::span<const Request> Pattern::recorded() const {
  const Count rows = sampled_from > 0 ? sampled_from : (trace_rows + copies - 1) / copies;
  return trace->requests.first(static_cast<std::size_t>(rows));
}

/// Copies are given up before rows are, since a stretch lacks the reuse between distant rows.
Pattern Pattern::sampled(Count most_rows) const {
  if (trace_rows <= most_rows) return *this;
  Pattern sample = *this;
  const Count rows = std::ssize(recorded());
  sample.copies = std::max<Count>(1, most_rows / rows);
  sample.requests = sample.trace_rows = std::min(most_rows, sample.copies * rows);
  if (rows > most_rows) sample.sampled_from = rows;
  return sample;
}

double recorded_rate(const Trace& trace, Count requests) {
  if (requests == std::ssize(trace.requests)) return trace.rate;
  const Seconds span = trace.requests[static_cast<std::size_t>(requests - 1)].arrival;
  return span > 0 ? real(requests - 1) / span * trace.rate : unbounded;
}

Workload make_workload(const Pattern& pattern, std::uint64_t seed) {
  constexpr Count large = 100'000;
  return pattern.trace != nullptr && pattern.is_plain() && pattern.requests > large
             ? shared_workload(pattern, seed)
             : new_workload(pattern, seed);
}

}  // namespace isopleth::serving
