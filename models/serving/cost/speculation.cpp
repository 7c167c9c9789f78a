#include "models/serving/cost/speculation.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::serving {

namespace {

/// From the chance of each token, if all before it were accepted.
Speculation in_turn(std::vector<double> rates) {
  std::partial_sum(rates.begin(), rates.end(), rates.begin(), std::multiplies{});
  return {rates};
}

}  // namespace

Speculation Speculation::at_rate(Count tokens, double rate) {
  return in_turn(std::vector(static_cast<std::size_t>(tokens), rate));
}

Speculation Speculation::by_own_layers(Count tokens, Count layers) {
  constexpr double as_trained = 0.85;
  constexpr double run_again = 0.6;
  std::vector rates(static_cast<std::size_t>(tokens), run_again);
  std::fill_n(rates.begin(), std::min(tokens, layers), as_trained);
  return in_turn(rates);
}

double Speculation::mean_tokens() const {
  return std::accumulate(accepted.begin(), accepted.end(), 1.0);
}

double Speculation::mean_squared_tokens() const {
  double sum = 1;
  for (std::size_t i = 0; i < accepted.size(); ++i)
    sum += static_cast<double>(2 * i + 3) * accepted[i];
  return sum;
}

std::vector<double> parse_acceptance(std::string_view text) {
  std::vector<double> accepted;
  for (const std::string& word : split(text, ", ;")) {
    const double chance = parse_number(word).value_or(-1);
    if (chance < 0 || chance > (accepted.empty() ? 1 : accepted.back())) {
      throw InputError(
          R"({} is not a share from 0 up to the one before it; for each position give the share of all drafts that are accepted that far, as in "0.9,0.7,0.4")",
          word);
    }
    accepted.push_back(chance);
  }
  return accepted;
}

}  // namespace isopleth::serving
