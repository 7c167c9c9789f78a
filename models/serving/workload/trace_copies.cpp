#include "models/serving/workload/trace_copies.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_01.hpp>

namespace isopleth::serving {
namespace {

constexpr std::uint32_t no_row = no_parent;

/// The greatest number that a block of these requests has.
std::uint32_t last_block(const Trace& trace, std::span<const Request> requests) {
  std::uint32_t last = 0;
  for (const Request& request : requests) {
    if (request.blocks > 0) last = std::max(last, prefix_of(trace, request).back());
  }
  return last;
}

/// For each row, the first of its conversation. In a trace that names no parents, a request is
/// taken to continue the longest earlier prompt that it begins with, unless another already has.
std::vector<std::uint32_t> conversations_of(const Trace& trace, std::span<const Request> requests) {
  std::vector<std::uint32_t> firsts(requests.size());
  std::vector<std::uint32_t> ending_in(last_block(trace, requests) + 1, no_row);
  for (std::uint32_t row = 0; row < requests.size(); ++row) {
    std::uint32_t before = trace.parents.empty() ? no_row : trace.parents[row];
    if (trace.parents.empty() && requests[row].blocks > 0) {
      const std::span<const std::uint32_t> prefix = prefix_of(trace, requests[row]);
      for (auto block = prefix.rbegin(); block != prefix.rend() && before == no_row; ++block)
        std::swap(before, ending_in[*block]);
      ending_in[prefix.back()] = row;
    }
    firsts[row] = before == no_row ? row : firsts[before];
  }
  return firsts;
}

class CopyLayer {
 public:
  explicit CopyLayer(const Pattern& pattern)
      : trace_(*pattern.trace),
        recorded_(pattern.recorded()),
        span_(recorded_.back().arrival),
        pace_(span_ > 0 ? real(pattern.copies) *
                              (recorded_rate(trace_, std::ssize(recorded_)) / trace_.rate)
                        : 0),
        blocks_(last_block(trace_, recorded_)) {
    const auto rows = static_cast<std::size_t>(pattern.trace_rows + pattern.copies);
    rows_.requests.reserve(rows);
    rows_.lines.reserve(rows);
    if (pattern.copies > 1) link_turns();
  }

  void add_as_recorded(std::size_t first, std::size_t count, bool has_parents) {
    for (std::size_t row = first; row < first + count; ++row) {
      add(row, recorded_[row].arrival, 0);
      if (has_parents) rows_.parents.push_back(trace_.parents[row]);
    }
  }

  /// It begins with what was recorded at this `share` of the longest offset, which is long
  /// beside a burst and short beside the peak of a day.
  void add_shifted(std::uint32_t copy, double share) {
    constexpr Seconds longest_offset = hour / 4;
    const double cut = share * std::min(span_, longest_offset * trace_.rate);
    const auto start = static_cast<std::size_t>(
        std::ranges::lower_bound(recorded_, cut, {}, &Request::arrival) - recorded_.begin());
    // By the first row of each conversation.
    std::vector<std::uint32_t> turn_due(recorded_.size());
    std::iota(turn_due.begin(), turn_due.end(), 0);
    std::vector<std::uint32_t> laid_at(trace_.parents.empty() ? 0 : recorded_.size());
    for (std::size_t i = 0; i < recorded_.size(); ++i) {
      const std::size_t slot = (start + i) % recorded_.size();
      const std::uint32_t row = turn_due[conversation_[slot]];
      turn_due[conversation_[slot]] = next_turn_[row];
      if (!laid_at.empty()) {
        laid_at[row] = static_cast<std::uint32_t>(rows_.requests.size());
        const std::uint32_t parent = trace_.parents[row];
        rows_.parents.push_back(parent == no_parent ? no_parent : laid_at[parent]);
      }
      add(row, recorded_[slot].arrival + (slot < start ? span_ - cut : -cut), copy);
    }
  }

  TraceRows finish() && {
    rows_.sort_by_arrival();
    return std::move(rows_);
  }

 private:
  void link_turns() {
    conversation_ = conversations_of(trace_, recorded_);
    next_turn_.assign(recorded_.size(), no_row);
    std::vector<std::uint32_t> latest = conversation_;
    for (std::uint32_t row = 0; row < recorded_.size(); ++row) {
      if (conversation_[row] != row)
        next_turn_[std::exchange(latest[conversation_[row]], row)] = row;
    }
  }

  void add(std::size_t row, Seconds arrival, std::uint32_t copy) {
    Request& request = rows_.requests.emplace_back(recorded_[row]);
    request.arrival = arrival * pace_;
    request.first_block = static_cast<std::uint32_t>(rows_.prefix_blocks.size());
    for (const std::uint32_t block : prefix_of(trace_, recorded_[row]))
      rows_.prefix_blocks.push_back(block + copy * blocks_);
    rows_.lines.push_back(trace_.lines[row]);
  }

  const Trace& trace_;
  std::span<const Request> recorded_;
  /// In mean gaps, as a trace keeps its arrivals.
  double span_;
  /// From the trace's mean gap to that of the result.
  double pace_;
  std::uint32_t blocks_;
  /// For each row, the first and the next of its conversation.
  std::vector<std::uint32_t> conversation_, next_turn_;
  TraceRows rows_;
};

}  // namespace

TraceRows lay_copies(const Pattern& pattern, std::uint64_t seed) {
  CopyLayer layer(pattern);
  const std::size_t rows = pattern.recorded().size();
  if (pattern.sampled_from > 0) {
    constexpr std::size_t stretches = 24;
    const auto wanted = static_cast<std::size_t>(pattern.trace_rows);
    for (std::size_t i = 0; i < stretches; ++i) {
      const std::size_t before = i * wanted / stretches;
      layer.add_as_recorded(before + i * (rows - wanted) / (stretches - 1),
                            (i + 1) * wanted / stretches - before, false);
    }
    return std::move(layer).finish();
  }
  layer.add_as_recorded(0, rows, !pattern.trace->parents.empty());
  boost::random::mt19937_64 random(seed);
  for (std::uint32_t copy = 1; copy < pattern.copies; ++copy)
    layer.add_shifted(copy, boost::random::uniform_01<double>()(random));
  return std::move(layer).finish();
}

void start_over(TraceRows& rows, std::size_t requests) {
  const std::size_t period = rows.requests.size();
  const std::uint32_t blocks =
      requests <= period || rows.prefix_blocks.empty() ? 0 : std::ranges::max(rows.prefix_blocks);
  rows.requests.resize(requests);
  rows.lines.resize(requests);
  if (!rows.parents.empty()) rows.parents.resize(requests);
  for (std::size_t row = period; row < requests; ++row) {
    const Request& before = rows.requests[row - period];
    Request& request = rows.requests[row] = before;
    request.arrival += static_cast<double>(period);
    request.first_block = static_cast<std::uint32_t>(rows.prefix_blocks.size());
    for (std::uint32_t i = 0; i < before.blocks; ++i)
      rows.prefix_blocks.push_back(rows.prefix_blocks[before.first_block + i] + blocks);
    rows.lines[row] = rows.lines[row - period];
    if (rows.parents.empty()) continue;
    const std::uint32_t parent = rows.parents[row - period];
    rows.parents[row] = parent == no_parent ? parent : parent + static_cast<std::uint32_t>(period);
  }
}

}  // namespace isopleth::serving
