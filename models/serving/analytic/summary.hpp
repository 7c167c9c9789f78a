// A workload reduced to the averages that the closed form reads.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "models/serving/cost/speculation.hpp"
#include "models/serving/cost/windows.hpp"
#include "models/serving/workload/workload.hpp"

namespace isopleth::serving {

/// Prompts of about one length.
struct Stratum {
  double share = 0;
  double tokens = 0;
  /// Attention grows with the square of a length.
  double root_mean_square = 0;
};

/// Answers of about one length. TPOT divides by that, so it is their harmonic mean.
struct AnswerKind {
  double share = 0;
  double steps = 0;
};

/// Of the requests that fit.
struct Lengths {
  double rejected_share = 0;
  /// From the shortest, and finer towards the longest.
  std::vector<Stratum> prompts{};
  double input = 0;
  double input_deviation = 0;
  double output = 0;
  double output_deviation = 0;
  double longest_steps = 0;
  /// The share with more than one output token, and for them the mean of one over the others.
  double decoding_share = 0;
  double mean_inverse_steps = 0;
  /// From the shortest, and finer towards it.
  std::vector<AnswerKind> answers{};
  /// What the mean decode step of a request sees: long answers count for more.
  double context = 0;
  double context_deviation = 0;
  /// Of that context, what each window keeps and attends to.
  InWindows kept{}, attended{};
  /// Of `output`, that are reasoning.
  double hidden = 0;
  /// With drafts, a step gives several tokens, and a request's steps have this relative deviation.
  double steps_per_token = 1;
  double luck = 0;

  [[nodiscard]] double steps() const { return steps_per_token * (output - 1); }

  /// With `output_deviation` and the figures on steps in steps that speculate, if that is not null.
  [[nodiscard]] Lengths in_steps(const Speculation* speculation) const;
  /// As a pool that only prefills sees them.
  [[nodiscard]] Lengths prompts_only(std::span<const Window> windows) const;
};

/// A request with a longer prompt or context is rejected.
struct LengthLimits {
  Count prompt = -1, context = -1;

  bool operator==(const LengthLimits&) const = default;
};

class WorkloadSummary {
 public:
  WorkloadSummary(const Pattern& pattern, std::uint64_t seed, std::vector<Window> windows);

  const Lengths& lengths(LengthLimits longest);

  /// Of a trace.
  [[nodiscard]] std::span<const Request> requests() const { return workload_.requests; }

  /// As in `Pattern`. For a trace it is at most Poisson's, since its bursts are counted apart.
  [[nodiscard]] double gap_variance() const { return pattern_.gap_variance; }

  /// For a trace: the share of prompt tokens that are found, when requests go in turn to `caches`
  /// caches that each keep this many idle tokens.
  double hit_rate(Count caches, double idle_tokens);

  /// The share of a running request's context that is blocks which others could find.
  [[nodiscard]] double shareable() const;

 private:
  double replayed_hit_rate(Count caches, int half_octaves);

  Pattern pattern_;
  std::vector<Window> windows_;
  Workload workload_;
  /// For a synthetic workload, an even lattice over its lengths in place of random draws.
  std::vector<Request> lattice_;
  Count longest_request_ = 0;
  double all_tokens_ = 0;
  LengthLimits summarised_up_to_;
  Lengths lengths_;
  std::map<std::pair<Count, int>, double> hit_rates_;
};

}  // namespace isopleth::serving
