#include "models/serving/workload/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_01.hpp>

namespace isopleth::serving {

Generated generate(const Pattern& pattern, Count visible, double share, double deviations) {
  const double sigma = pattern.output_sigma;
  const double factor =
      std::exp(sigma * (std::clamp(deviations, -longest_tail, longest_tail) - sigma / 2));
  const double hidden = real(pattern.reasoning) * share * factor;
  const Count all =
      std::clamp<Count>(std::llround(real(visible) * factor + hidden), 1, pattern.longest_output);
  return {static_cast<std::int32_t>(all),
          static_cast<std::int32_t>(std::min<Count>(all - 1, std::llround(hidden)))};
}

std::vector<Workload::Turn> unfold_rounds(TraceRows& workload, const Pattern& pattern,
                                          std::uint64_t seed) {
  boost::random::mt19937_64 random(seed);
  boost::random::normal_distribution<double> normal;
  boost::random::exponential_distribution<double> exponential;
  boost::random::uniform_01<double> uniform;
  const auto spread = [&](Count figure) {
    return std::max<Count>(1, std::llround(real(figure) * (1 - pattern.spread * uniform(random))));
  };
  std::vector<Workload::Turn> turns;
  const std::vector<Request> requests = std::exchange(workload.requests, {});
  const std::vector<std::uint32_t> lines = std::exchange(workload.lines, {});
  for (std::size_t i = 0; i < requests.size(); ++i) {
    Request round = requests[i];
    const Count last_figure = pattern.trace != nullptr ? round.output : pattern.output;
    for (Count left = pattern.rounds; left-- > 0;) {
      const Count figure =
          left > 0 && pattern.round_output > 0 ? pattern.round_output : last_figure;
      const Count visible = left > 0 ? spread(figure) : requests[i].output;
      const auto [all, hidden] =
          generate(pattern, visible, real(visible) / real(figure), normal(random));
      round.output = all;
      workload.requests.push_back(round);
      turns.push_back({hidden, static_cast<float>(pattern.pause * exponential(random))});
      if (!lines.empty()) workload.lines.push_back(lines[i]);
      if (left > 0)
        round.input += all - hidden + static_cast<std::int32_t>(spread(pattern.round_input));
    }
  }
  return turns;
}

}  // namespace isopleth::serving
