#include "models/serving/workload/workload.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <boost/random/gamma_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include "models/serving/workload/rounds.hpp"

namespace isopleth::serving {
namespace {

enum class Stream : std::uint8_t { lengths, arrivals, prefixes, rounds };

boost::random::mt19937_64 stream(std::uint64_t seed, Stream which) {
  return boost::random::mt19937_64(seed << 2 | static_cast<std::uint64_t>(which));
}

void draw_lengths(Trace& workload, const Pattern& pattern, std::uint64_t seed) {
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

void draw_prefixes(Trace& workload, const Pattern& pattern, std::uint64_t seed) {
  auto random = stream(seed, Stream::prefixes);
  const boost::random::uniform_int_distribution<Count> prefix(1, pattern.prefixes);
  workload.prefix_block_tokens = static_cast<std::int32_t>(pattern.prefix_tokens);
  for (Request& request : workload.requests) {
    request.first_block = static_cast<std::uint32_t>(workload.prefix_blocks.size());
    request.blocks = request.input >= pattern.prefix_tokens ? 1 : 0;
    workload.prefix_blocks.push_back(static_cast<std::uint32_t>(prefix(random)));
  }
}

/// The requests of a group get the prompt of its first, in blocks that they all share.
void share_prompts(Trace& workload, const Pattern& pattern) {
  constexpr Count blocks_in_a_prompt = 32;
  const Count block = std::max<Count>(1, pattern.input / blocks_in_a_prompt);
  const Count common = pattern.prefix_tokens / block;
  const std::vector<std::uint32_t> beginnings = std::exchange(workload.prefix_blocks, {});
  workload.prefix_block_tokens = static_cast<std::int32_t>(block);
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
void draw_arrivals(Trace& workload, double gap_variance, std::uint64_t seed) {
  auto random = stream(seed, Stream::arrivals);
  const double variance = gap_variance > 0 ? gap_variance : 1;
  boost::random::gamma_distribution<double> gap(1 / variance, variance);
  Seconds now = 0;
  for (Request& request : workload.requests) {
    request.arrival = now;
    now += gap_variance > 0 ? gap(random) : 1;
  }
}

/// A request that comes again has the same lengths, but is another text.
void copy_trace(Trace& workload, const Trace& trace, std::size_t rows) {
  workload.prefix_block_tokens = trace.prefix_block_tokens;
  for (std::size_t i = 0; i < workload.requests.size(); ++i) {
    Request& request = workload.requests[i] = trace.requests[i % rows];
    const std::span<const std::uint32_t> prefix = prefix_of(trace, request);
    request.first_block = static_cast<std::uint32_t>(workload.prefix_blocks.size());
    for (const std::uint32_t block : prefix)
      workload.prefix_blocks.push_back(
          static_cast<std::uint32_t>(block + i / rows * trace.prefix_blocks.size()));
    workload.lines.push_back(trace.lines[i % rows]);
  }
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
    const auto [least, greatest] = std::ranges::minmax(
        std::span(trace->requests).first(static_cast<std::size_t>(trace_rows)), {}, last_context);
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
  return std::ranges::max(std::span(trace->requests).first(static_cast<std::size_t>(trace_rows)),
                          {}, &Request::input)
      .input;
}

double recorded_rate(const Trace& trace, Count requests) {
  const Seconds span = trace.requests.at(static_cast<std::size_t>(requests - 1)).arrival;
  return span > 0 ? real(requests - 1) / span : unbounded;
}

Workload make_workload(const Pattern& pattern, std::uint64_t seed) {
  Workload workload{{.requests = std::vector<Request>(static_cast<std::size_t>(pattern.requests))}};
  workload.group = std::max<Count>(1, pattern.group);
  if (pattern.trace != nullptr) {
    copy_trace(workload, *pattern.trace, static_cast<std::size_t>(pattern.trace_rows));
  } else {
    draw_lengths(workload, pattern, seed);
    if (pattern.prefix_tokens > 0) draw_prefixes(workload, pattern, seed);
    if (pattern.group > 0) {
      share_prompts(workload, pattern);
    } else if (pattern.prefix_tokens > 0 && pattern.warm_cache) {
      workload.warm_prefixes = pattern.prefixes;
    }
  }
  const bool is_as_recorded =
      pattern.is_replay() && (pattern.requests == pattern.trace_rows || pattern.loops);
  const double rate =
      is_as_recorded ? recorded_rate(*pattern.trace, pattern.trace_rows) : unbounded;
  if (rate < unbounded) {
    Count row = 0;
    for (Request& request : workload.requests)
      request.arrival =
          request.arrival * rate + real(row++ / pattern.trace_rows * pattern.trace_rows);
  } else {
    draw_arrivals(workload, pattern.gap_variance, seed);
  }
  if (!pattern.is_plain()) unfold_rounds(workload, pattern, stream(seed, Stream::rounds)());
  return workload;
}

}  // namespace isopleth::serving
