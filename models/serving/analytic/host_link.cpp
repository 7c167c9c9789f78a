#include "models/serving/analytic/host_link.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/serving/analytic/roots.hpp"

namespace isopleth::serving {
namespace {

/// Requests by how long they wait, and finer towards the longest.
constexpr std::array wait_edges = {0.0, 0.5, 0.8, 0.95, 1.0};

/// The part of an exponential's mean that comes from beyond this quantile.
double mean_beyond(double share) { return share < 1 ? (1 - share) * (1 - std::log1p(-share)) : 0; }

}  // namespace

/// A request of a trace that finds anything in the host is taken to find all of its prompt there.
HostLink::HostLink(const Scenario& scenario, const Lengths& lengths, const Reuse& reuse)
    : links_(real(scenario.prefilling().all_ranks())),
      admitted_share_(1 - lengths.rejected_share),
      chance_(reuse.from_host * (reuse.share + reuse.chance)) {
  const bool is_trace = reuse.share > 0;
  load_ = scenario.prefilling().host_load(
      is_trace ? lengths.input : std::min(reuse.prefix_tokens, lengths.input - 1));
  if (is_trace) unevenness_ = std::pow(lengths.input_deviation / lengths.input, 2);
}

double HostLink::saturation() const { return links_ / (chance_ * load_ * admitted_share_); }

LoopResult HostLink::before(Scenario scenario,
                            const std::function<LoopResult(const Scenario&)>& solve) const {
  const Seconds front_end = scenario.front_end;
  const double requests = real(scenario.load.pattern.requests);
  const auto after_waiting = [&](Seconds waited) {
    scenario.front_end = front_end + chance_ * (waited + load_);
    return solve(scenario);
  };

  Seconds waited = 0;
  Seconds backlog = 0;
  if (scenario.load.clients == 0) {
    const double offered = scenario.load.rate;
    scenario.load.rate = std::min(offered, saturation());
    const double use = scenario.load.rate / saturation();
    waited = wait(use / std::max(1 - use, 1 / std::sqrt(1 + chance_ * requests / links_)));
    backlog = (requests / scenario.load.rate - requests / offered) / 2;
  } else if (const double others = 1 - links_ / real(scenario.load.clients); others > 0) {
    // Clients that wait are not sending, so the wait settles where it gives the use that causes it.
    const auto excess = [&](double odds) {
      return odds / (1 + odds) -
             requests / after_waiting(others * wait(odds)).steady_duration / saturation();
    };
    const double most = 4 * real(scenario.load.clients) / others;
    const Probe longest{most, excess(most)};
    waited =
        others * wait(longest.value > 0 ? root_between(excess, {0, excess(0)}, longest) : most);
  }

  // The loop gave every request the mean delay, which in truth falls on those that load.
  // A backlog grows evenly, and holds up all.
  LoopResult result = after_waiting(waited);
  Mixture ttft;
  for (std::size_t i = 1; i < wait_edges.size(); ++i) {
    const double from = wait_edges.at(i - 1);
    const double to = wait_edges.at(i);
    const Seconds later = (from + to) * backlog - chance_ * (waited + load_);
    const Seconds queued = waited * (mean_beyond(from) - mean_beyond(to)) / (to - from);
    ttft.add_all((to - from) * (1 - chance_), result.ttft, later);
    ttft.add_all((to - from) * chance_, result.ttft, later + queued + load_);
  }
  result.ttft = std::move(ttft);
  return result;
}

}  // namespace isopleth::serving
