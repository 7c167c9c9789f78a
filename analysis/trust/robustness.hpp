// Whether a winner is really better: the question is asked again on many stacks, drawn from the
// uncertainty of the profile's constants.
#pragma once

#include "analysis/best.hpp"

namespace isopleth {

struct Robustness {
  /// Its place among the answer's winners.
  std::size_t winner = 0;
  /// Where it could not be judged, why; the rest is then empty.
  std::string unknown_because{};
  std::size_t stacks = 0;
  /// Shares of the stacks: where it still wins, and where it does not fit or misses a condition.
  double stays_best = no_value, disqualified = no_value;
  /// What differs in the plan that takes over most often, such as "tp=4 pp=2", and how often.
  std::string runner_up{};
  double runner_up_best = no_value;
  /// The share by which it is worse than the best, where it qualifies: on average, and at most on
  /// nine such stacks in ten.
  double mean_regret = no_value, high_regret = no_value;
};

/// Leaders beyond the winner tell the search for rivals where else to start.
inline constexpr Index leaders_for_robustness = 32;

/// For the first winner of each group, as far as a bounded effort goes. Nothing for a model without
/// constants.
std::vector<Robustness> judge_winners(const Scan& scan, const BestQuestion& question,
                                      const std::vector<Index>& winners, const Catalog& catalog);

/// In a few sentences.
std::string describe_robustness(const Robustness& found, const BestQuestion& question);

}  // namespace isopleth
