#include "models/serving/analytic/over_time.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <boost/math/distributions/binomial.hpp>

#include "models/serving/analytic/blend.hpp"
#include "models/serving/results/energy.hpp"
#include "models/serving/results/pool_capacity.hpp"

namespace isopleth::serving {
namespace {

/// Steady states are worked out once, at rates 2% apart.
class SteadyStates {
 public:
  SteadyStates(Predictor& predictor, const Scenario& scenario)
      : predictor_(predictor), steady_(in_steady_state(scenario)) {}

  [[nodiscard]] Count rung_of(double rate) const {
    return std::llround(rungs_in_an_octave * std::log2(rate / steady_.load.rate));
  }
  [[nodiscard]] double rate_at(Count rung) const {
    return steady_.load.rate * std::exp2(real(rung) / rungs_in_an_octave);
  }

  double saturation(const FleetSize& size) {
    if (size[main_pool] == 0 || (steady_.handover && size[prefill_pool] == 0)) return 0;
    const auto [found, is_new] = saturations_.try_emplace(size);
    if (is_new) found->second = predictor_.saturation(steady_.resized(size)).rate();
    return found->second;
  }

  /// Behind a backlog, the fleet works as it does just short of saturation.
  const Report& at(Count rung, const FleetSize& size, bool has_backlog) {
    constexpr double nearly_full = 0.97;
    const Count fullest = rung_of(nearly_full * saturation(size));
    rung = has_backlog ? fullest : std::min(rung, fullest);
    const auto [found, is_new] = reports_.try_emplace({rung, size});
    if (!is_new) return found->second;
    Scenario state = steady_.resized(size);
    state.load = state.load.at_rate(rate_at(rung));
    Report& report = found->second = predictor_.serve(state);
    report.throughput = report.throughput.times(state.load.rate / report.throughput.requests);
    report.throughput.working_power = working_power(state, report);
    return report;
  }

 private:
  static constexpr double rungs_in_an_octave = 36;

  Predictor& predictor_;
  Scenario steady_;
  std::map<FleetSize, double> saturations_;
  std::map<std::pair<Count, FleetSize>, Report> reports_;
};

struct Outage {
  Count down = 0;
  double chance = 1;
};

/// Replicas fail and come back independently, so the number that are down is binomial.
std::vector<Outage> outages_among(Count replicas, const PoolOperation& pool) {
  constexpr double negligible = 1e-6;
  if (replicas == 0 || pool.share_down() == 0) return {{}};
  const boost::math::binomial odds(real(replicas), pool.share_down());
  std::vector<Outage> outages;
  for (Count down = 0; down <= replicas; ++down) {
    const double chance = pdf(odds, real(down));
    if (chance > negligible) outages.push_back({down, chance});
    if (chance <= negligible && !outages.empty()) break;
  }
  return outages;
}

/// What some requests find when they arrive, if no replica is down.
struct Condition {
  Count rung = 0;
  FleetSize ready{};
  Seconds wait = 0;

  auto operator<=>(const Condition&) const = default;
};

class OperationModel {
 public:
  OperationModel(Predictor& steady, const Demand& demand, const Scenario& scenario)
      : demand_(demand),
        scenario_(scenario),
        operation_(scenario.operation.value_or(Operation{})),
        states_(steady, scenario),
        paths_(demand.paths()),
        backlogs_(paths_.size()),
        history_(demand.history_of(paths_)) {}

  Report solve() {
    Blend all(scenario_.targets);
    const Periods& times = history_.times();
    for (std::size_t i = 0; i < times.count; ++i) {
      Blend blend(scenario_.targets);
      for (const auto& [condition, requests] : conditions(times.start(i), times.start(i + 1)))
        add_over_outages(blend, condition, requests);
      Period& period = history_.period(i);
      period.requests = blend.requests();
      period.attained = blend.attained();
      period.waited = blend.waited();
      period.ttft_p99 = blend.percentile(&Report::ttft, 0.99);
      period.tpot_p99 = blend.percentile(&Report::tpot, 0.99);
      all.add(blend);
    }
    const FleetUsage usage = history_.usage();
    for (const PoolIndex index : scenario_.pools()) {
      const PoolOperation& pool = operation_.pools.at(index);
      history_.failures +=
          usage.mean_replicas(index) * times.duration / (pool.mean_time_to_failure + pool.downtime);
    }
    Report report = all.report();
    report.duration = times.duration + last_wait_;
    report.throughput = report.throughput.times(all.requests() / report.duration);
    report.keeps_up = history_.keeps_up();
    report.history = std::make_shared<History>(history_);
    return report;
  }

 private:
  /// A replica is ready once it has been held for its whole start.
  [[nodiscard]] FleetSize ready_at(const ScalingPath& path, Seconds time) const {
    FleetSize ready{};
    for (const PoolIndex pool : scenario_.pools()) {
      const auto held_at = [&](Seconds when) {
        return path.at(pool).begin() + static_cast<Count>(std::max(0.0, when) / scaling_interval);
      };
      ready.at(pool) = *std::min_element(held_at(time - operation_.pools.at(pool).start_time),
                                         held_at(time) + 1);
    }
    return ready;
  }

  /// The requests of this time, by what they find.
  std::map<Condition, double> conditions(Seconds from, Seconds to) {
    constexpr Seconds longest_step = 30;
    const double steps = std::ceil((to - from) / longest_step);
    const Seconds step = (to - from) / steps;
    std::map<Condition, double> found;
    for (Count i = 0; real(i) < steps; ++i) {
      const Seconds start = from + real(i) * step;
      const double requests = demand_.requests_until(start + step) - demand_.requests_until(start);
      const Count rung = requests > 0 ? states_.rung_of(requests / step) : 0;
      last_wait_ = 0;
      for (std::size_t path = 0; path < paths_.size(); ++path) {
        const FleetSize ready = ready_at(paths_[path], start + step / 2);
        const double saturation = states_.saturation(ready);
        const double before = backlogs_[path];
        const double after = backlogs_[path] = std::max(0.0, before + requests - saturation * step);
        last_wait_ += after / saturation / real(std::ssize(paths_));
        if (requests > 0)
          found[{rung, ready, (before + after) / 2 / saturation}] +=
              requests / real(std::ssize(paths_));
      }
    }
    return found;
  }

  /// Shares the requests among the outages that they may meet.
  void add_over_outages(Blend& blend, const Condition& condition, double requests) {
    const auto& [decoding, prefilling] = operation_.pools;
    std::vector<std::pair<FleetSize, double>> sizes;
    double total = 0;
    for (const Outage& one : outages_among(condition.ready[main_pool], decoding)) {
      for (const Outage& other : outages_among(condition.ready[prefill_pool], prefilling)) {
        const FleetSize left{condition.ready[main_pool] - one.down,
                             condition.ready[prefill_pool] - other.down};
        sizes.emplace_back(left, one.chance * other.chance * outage_stretch(condition, left));
        total += sizes.back().second;
      }
    }
    for (const auto& [left, weight] : sizes) add(blend, condition, left, requests * weight / total);
  }

  /// How many times as long as an outage its effect lasts: the whole fleet must clear its backlog.
  double outage_stretch(const Condition& condition, const FleetSize& left) {
    const double rate = states_.rate_at(condition.rung);
    const double spare = states_.saturation(condition.ready) - rate;
    return spare > 0 ? 1 + std::max(0.0, rate - states_.saturation(left)) / spare : 1;
  }

  /// Where those that are `left` cannot keep up, waits grow evenly until one comes back.
  void add(Blend& blend, const Condition& condition, const FleetSize& left, double requests) {
    constexpr int shares = 4;
    const double rate = states_.rate_at(condition.rung);
    const double saturation = states_.saturation(left);
    if (left == condition.ready || rate < saturation)
      return blend.add(requests, states_.at(condition.rung, left, condition.wait > 0),
                       condition.wait);
    double returns_per_s = 0;
    for (const PoolIndex pool : scenario_.pools())
      returns_per_s += real(condition.ready.at(pool) - left.at(pool)) /
                       std::max(1.0, operation_.pools.at(pool).downtime);
    const Seconds longest = std::min(1.0, rate / saturation - 1) / returns_per_s;
    const Report& full = states_.at(condition.rung, saturation > 0 ? left : condition.ready, true);
    for (int i = 0; i < shares; ++i)
      blend.add(requests / shares, full, condition.wait + longest * (i + 0.5) / shares);
  }

  const Demand& demand_;
  const Scenario& scenario_;
  Operation operation_;
  SteadyStates states_;
  std::vector<ScalingPath> paths_;
  /// For each path, in requests.
  std::vector<double> backlogs_;
  Seconds last_wait_ = 0;
  History history_;
};

}  // namespace

Report serve_over_time(Predictor& steady, Demand& demand, const Scenario& scenario) {
  if (Report any = steady.serve(in_steady_state(scenario)); any.throughput.answers == 0) return any;
  demand.follow(scenario);
  return OperationModel(steady, demand, scenario).solve();
}

}  // namespace isopleth::serving
