// Speculative decoding: a step drafts some tokens for each sequence, checks them all in one pass,
// and keeps those before the first that is wrong, with one more of its own.
#pragma once

#include <string_view>
#include <vector>

#include "models/core/parameter.hpp"

namespace isopleth::serving {

struct Speculation {
  /// For each drafted position: the chance that it is accepted, and so all before it.
  std::vector<double> accepted{};

  /// Each token is accepted with this chance, if all before it were.
  static Speculation at_rate(Count tokens, double rate);

  /// What is assumed of an LLM's own multi-token-prediction layers. Each was trained for one
  /// position, and does worse when it is run again for later ones.
  static Speculation by_own_layers(Count tokens, Count layers);

  [[nodiscard]] Count drafts() const { return std::ssize(accepted); }
  /// The tokens that a step gives: on average, and for a draw that is uniform from 0 to 1.
  [[nodiscard]] double mean_tokens() const;
  [[nodiscard]] double mean_squared_tokens() const;
  [[nodiscard]] Count tokens(double draw) const {
    Count count = 1;
    for (const double chance : accepted) count += draw < chance ? 1 : 0;
    return count;
  }
};

/// "0.9, 0.7, 0.4", as vLLM logs them.
std::vector<double> parse_acceptance(std::string_view text);

}  // namespace isopleth::serving
