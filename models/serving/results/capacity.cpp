#include "models/serving/results/capacity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "models/core/text.hpp"

namespace isopleth::serving {
namespace {

/// Rates are tried on one ladder, with this many rungs for each doubling, so that where a search
/// starts does not change where it ends.
constexpr Count rungs_in_an_octave = 144;

double rate_at(Count rung) { return std::exp2(real(rung) / real(rungs_in_an_octave)); }

/// Walks from `start` until the verdict changes, in strides that double up to an octave, and
/// bisects. Nothing if none holds.
template <class Predicate>
std::optional<Count> highest_rung(Predicate holds, Count start, Count stride) {
  /// At a millionth of saturation, requests no longer meet.
  constexpr Count farthest = 20 * rungs_in_an_octave;
  const bool climbs = holds(start);
  const Count direction = climbs ? 1 : -1;
  Count walked = 0;
  while (holds(start + direction * (walked + stride)) == climbs) {
    walked += stride;
    if (walked >= farthest) return climbs ? std::optional(start + walked) : std::nullopt;
    stride = std::min(walked, rungs_in_an_octave);
  }
  Count low = climbs ? start + walked : start - walked - stride;
  for (Count high = low + stride; high - low > 1;) {
    const Count middle = std::midpoint(low, high);
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

/// From the rung of a `guess`, or else from saturation.
std::optional<Count> search_rate(Predictor& predictor, Scenario scenario,
                                 std::optional<Count> guess) {
  /// Rough runs find the rate to a few percent, and fine ones go on from there.
  constexpr Count short_stride = 8;
  Load given = scenario.load;
  given.precision = Precision::rough;
  // A benchmark's requests only lend their lengths to the search.
  given.is_steady = given.is_steady || given.clients > 0 || !given.pattern.is_replay();
  scenario.layout_switch.reset();
  const auto holds = [&](Count rung) {
    scenario.load = given.at_rate(rate_at(rung));
    return is_sustainable(predictor, scenario) &&
           meets_targets(predictor.serve(scenario), scenario.targets);
  };
  scenario.load = given.at_rate(1);
  const auto saturated = [&] {
    return std::llround(std::floor(std::log2(predictor.saturation(scenario).rate()))) *
           rungs_in_an_octave;
  };
  const std::optional<Count> rung = guess ? highest_rung(holds, *guess, short_stride)
                                          : highest_rung(holds, saturated(), rungs_in_an_octave);
  if (!rung || !predictor.samples() || !scenario.load.is_endless() || scenario.operation)
    return rung;
  given.precision = Precision::fine;
  return highest_rung(holds, *rung, short_stride);
}

}  // namespace

bool meets_targets(const Report& report, const Targets& targets) {
  // 99 of 100 requests are 99%, however each is rounded.
  constexpr double rounding = 1e-12;
  return report.keeps_up && report.attainment >= targets.share - rounding;
}

bool is_sustainable(Predictor& predictor, const Scenario& scenario) {
  return scenario.load.clients > 0 || scenario.operation || predictor.sustains(scenario);
}

double max_request_rate(Predictor& predictor, const Scenario& scenario, Predictor* guide) {
  if (scenario.operation && !meets_targets(when_idle(predictor, scenario), scenario.targets))
    return 0;
  const std::optional<Count> guess = guide != nullptr && guide->represents(scenario)
                                         ? search_rate(*guide, scenario, {})
                                         : std::nullopt;
  const std::optional<Count> rung = search_rate(predictor, scenario, guess);
  return rung ? rate_at(*rung) : 0;
}

double min_replicas(Predictor& predictor, const Scenario& scenario) {
  const bool is_open = scenario.load.clients == 0;
  const Fleet& fleet = scenario.fleet;
  const auto count_of = [](const Fleet& pool) { return pool.whole_replicas(); };
  // A fleet that switches grows by whole replicas of both its layouts.
  const Count unit =
      scenario.layout_switch
          ? count_of(fleet) / std::gcd(count_of(fleet), count_of(scenario.layout_switch->tail))
          : 1;
  const auto holds = [&](Count units) {
    const auto resize = [&](Fleet& pool) {
      pool.replicas = (count_of(pool) * units * unit + count_of(fleet) - 1) / count_of(fleet) *
                      pool.groups_each;
    };
    Scenario sized = scenario;
    resize(sized.fleet);
    if (sized.handover) resize(sized.handover->prefill);
    if (sized.layout_switch) resize(sized.layout_switch->tail);
    return is_sustainable(predictor, sized) && meets_targets(predictor.serve(sized), sized.targets);
  };
  // More than one in each pool for each request that can be in flight changes nothing.
  const Count in_flight = is_open ? scenario.load.pattern.requests : scenario.load.clients;
  const Count most =
      std::min(in_flight * (1 + (count_of(fleet) - 1) / count_of(scenario.prefilling())),
               most_ranks / (unit * fleet.groups_each * fleet.ranks));
  Count too_few = 0;
  Count enough = 1;
  while (!holds(enough)) {
    if (enough >= most) return no_value;
    too_few = enough;
    enough = std::min(2 * enough, most);
  }
  while (enough - too_few > 1) {
    const Count middle = (too_few + enough) / 2;
    (holds(middle) ? enough : too_few) = middle;
  }
  return real(enough * unit);
}

Report when_idle(Predictor& predictor, Scenario scenario) {
  constexpr double nearly_idle = 1e-3;
  scenario.layout_switch.reset();
  scenario.operation.reset();
  scenario.load.precision = Precision::rough;
  scenario.load = scenario.load.at_rate(1);
  scenario.load = scenario.load.at_rate(nearly_idle * predictor.saturation(scenario).rate());
  return predictor.serve(scenario);
}

std::string why_no_fleet_suffices(Predictor& predictor, const Scenario& scenario) {
  const Targets& targets = scenario.targets;
  const Report idle = when_idle(predictor, scenario);
  if (meets_targets(idle, targets))
    return fmt::format(
        "No number of replicas meets the targets: this load needs over {} ranks, the most that "
        "are modelled.",
        most_ranks);

  std::string text = fmt::format(
      "No number of replicas meets the targets: even on an idle fleet {:.0f}% of the requests miss "
      "them.",
      100 * (1 - idle.attainment));
  const auto compare = [&](const char* what, const char* name, Seconds found, Seconds target) {
    if (target < unbounded)
      text += fmt::format(" Their {} is then {} ms, against {} of {} ms.", what,
                          readable_number(found / millisecond), name,
                          readable_number(target / millisecond));
  };
  compare("mean TTFT", "a ttft_slo", idle.ttft.mean, targets.ttft);
  compare("mean TPOT", "a tpot_slo", idle.tpot.mean, targets.tpot);
  compare("longest gap between tokens", "an itl_slo", idle.stall_p99, targets.itl);
  if (idle.rejected > 0) text += " Some are rejected as too long.";
  return text + " Change the layout, the GPU or the targets.";
}

}  // namespace isopleth::serving
