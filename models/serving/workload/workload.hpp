// The requests that a deployment is to serve: made up from a few figures, or taken from a trace.
// Their pattern is kept apart from their rate, so that one workload serves every rate.
#pragma once

#include <span>

#include "models/core/parameter.hpp"
#include "models/readers/trace.hpp"

namespace isopleth::serving {

inline constexpr Count no_longest_output = Count{1} << 28;

struct Pattern {
  /// Gives the lengths, and the arrivals if it has them; null for a synthetic workload.
  const Trace* trace = nullptr;
  Count requests = 0;
  /// How many of the trace's first requests are used, summed over its copies. They start over when
  /// they run out.
  Count trace_rows = 0;
  Count copies = 1;
  /// If not zero, the rows are not the first, but stretches from all over this many.
  Count sampled_from = 0;
  /// Whether a trace's arrivals then start over too, a mean gap after the last. Otherwise all the
  /// requests of a run that is longer than its trace arrive at random.
  bool loops = false;
  /// Whether only the trace's lengths and prefixes are used, as if it had no arrivals.
  bool ignores_arrivals = false;

  Count input = 0;
  Count output = 0;
  /// Lengths are uniform from 1 - spread to 1 times the figure.
  double spread = 0;
  /// Each prompt begins with one of `prefixes` texts of this length.
  Count prefix_tokens = 0;
  Count prefixes = 1;
  /// Whether the caches start as earlier requests for those texts would have left them.
  bool warm_cache = false;
  /// The squared relative deviation of the gaps between arrivals: 0 is regular and 1 is Poisson.
  double gap_variance = 1;

  /// Each round after the first follows a `pause`, on average, and adds `round_input` tokens. Those
  /// before the last show `round_output` tokens, or if that is zero as many as the last.
  Count rounds = 1;
  Count round_input = 0;
  Count round_output = 0;
  Seconds pause = 0;
  /// Hidden tokens in each round.
  Count reasoning = 0;
  /// A round's generated tokens are multiplied by a log-normal of mean 1, and then cut.
  double output_sigma = 0;
  Count longest_output = no_longest_output;
  /// Rollouts for each prompt; zero for another load.
  Count group = 0;

  bool operator==(const Pattern&) const = default;

  [[nodiscard]] bool is_replay() const {
    return trace != nullptr && trace->has_arrivals && !ignores_arrivals;
  }

  /// The rows of the file that each copy is made from.
  [[nodiscard]] std::span<const Request> recorded() const;

  /// With no more than `most_rows` of its trace, which stand for the lengths and the reuse of all.
  [[nodiscard]] Pattern sampled(Count most_rows) const;

  /// Whether each request is one round with the lengths given.
  [[nodiscard]] bool is_plain() const {
    return rounds == 1 && reasoning == 0 && output_sigma == 0 &&
           longest_output == no_longest_output;
  }

  /// Bounds on the least and the greatest context that its requests end with.
  [[nodiscard]] std::pair<Count, Count> contexts() const;

  [[nodiscard]] Count longest_prompt() const;

  /// The shortest length for a figure.
  [[nodiscard]] Count shortest(Count length) const;
};

/// A trace with a row for each round. A request's rounds stand together, and all have its arrival.
/// `parents` is by request, and not by round.
struct Workload : Trace {
  struct Turn {
    std::int32_t hidden = 0;
    /// Until the next round is sent.
    float pause = 0;
  };

  Count rounds = 1;
  /// Requests in a row that have one prompt.
  Count group = 1;
  /// The prefix blocks from 1 to this may be cached before the first request.
  Count warm_prefixes = 0;
  /// For each round; empty for a plain pattern.
  std::vector<Turn> turns{};
  /// While this is held, others who ask for the same workload share its rows.
  std::shared_ptr<const void> lease{};

  [[nodiscard]] Count round_of(std::size_t row) const {
    return rounds == 1 ? 0 : static_cast<Count>(row) % rounds;
  }
  [[nodiscard]] bool is_last_round(std::size_t row) const { return round_of(row) == rounds - 1; }
  [[nodiscard]] std::span<const Request> rounds_from(std::size_t first) const {
    return requests.subspan(first, static_cast<std::size_t>(rounds));
  }
  /// The last round of the turn whose answer a first round waits for, or `no_parent`.
  [[nodiscard]] std::uint32_t parent_of(std::size_t row) const {
    if (parents.empty()) return no_parent;
    const auto each = static_cast<std::uint32_t>(rounds);
    return parents[row / each] == no_parent ? no_parent : (parents[row / each] + 1) * each - 1;
  }
  [[nodiscard]] Count hidden(std::size_t row) const {
    return turns.empty() ? 0 : turns[row].hidden;
  }
};

/// Requests a second among the first `requests` of a trace; infinite if they all arrive at once.
double recorded_rate(const Trace& trace, Count requests);

/// As a trace whose arrivals come at one a second on average. The stream of each quantity depends
/// on the seed alone, so a longer workload begins with a shorter one. A whole trace that is played
/// as recorded is shared, and not copied, and so is a large workload that is in use already.
Workload make_workload(const Pattern& pattern, std::uint64_t seed);

/// The longest context that a request reaches: its last token is never fed back.
inline Count last_context(const Request& request) {
  return Count{request.input} + request.output - 1;
}

}  // namespace isopleth::serving
