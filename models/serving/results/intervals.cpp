#include "models/serving/results/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "models/serving/results/capacity.hpp"
#include "models/serving/results/measure.hpp"

namespace isopleth::serving {
namespace {

enum QuantityName : std::uint8_t { tpot_quantity, throughput_quantity, ttft_quantity };

/// What a slower or faster stack multiplies each figure by.
struct Change {
  double ttft, tpot, e2e, throughput;
};

Report under_load(Predictor& closed_form, Scenario scenario, double times) {
  scenario.load.rate *= times;
  return measure(closed_form, closed_form, scenario, is_sustainable(closed_form, scenario));
}

Change in_open_loop(Predictor& closed_form, const Scenario& scenario, const Report& usual,
                    double slower) {
  const Report other = under_load(closed_form, scenario, slower);
  const auto latency = [&](Latency Report::* which) {
    return (usual.*which).mean > 0 ? slower * (other.*which).mean / (usual.*which).mean : slower;
  };
  return {latency(&Report::ttft), latency(&Report::tpot), latency(&Report::e2e),
          other.throughput.output_tokens / usual.throughput.output_tokens / slower};
}

/// Over that of the usual stack.
double capacity_when(Predictor& closed_form, Scenario scenario, double usual, double slower) {
  for (Seconds* target : {&scenario.targets.ttft, &scenario.targets.tpot, &scenario.targets.itl})
    *target /= slower;
  return max_request_rate(closed_form, scenario) / slower / usual;
}

}  // namespace

std::vector<Quantity> declared_quantities() {
  return by_enumerator<QuantityName, Quantity>(
      {{tpot_quantity,
        {.name = "tpot",
         .measured_as = {"tpot_mean_ms", "tpot_p50_ms"},
         .per_error = 1.7,
         .per_distance = 1.1,
         .usual_error = 0.06,
         .like = "throughput"}},
       {throughput_quantity,
        {.name = "throughput",
         .measured_as = {"output_tokens_per_s", "output_tokens_per_s_per_gpu", "requests_per_s"},
         .per_error = 1.7,
         .per_distance = 1.1,
         .usual_error = 0.06,
         .like = "tpot"}},
       {ttft_quantity,
        {.name = "ttft",
         .measured_as = {"ttft_mean_ms", "ttft_p50_ms"},
         .per_error = 2.3,
         .per_distance = 2.5,
         .usual_error = 0.2}}});
}

std::pair<double, double> capacity_range(Predictor& closed_form, const Scenario& scenario,
                                         const std::vector<double>& factors) {
  const double factor = factors[throughput_quantity];
  const double usual =
      closed_form.represents(scenario) ? max_request_rate(closed_form, scenario) : 0;
  if (usual == 0) return {1 / factor, factor};
  return {std::min(1 / factor, capacity_when(closed_form, scenario, usual, factor)),
          std::max(factor, capacity_when(closed_form, scenario, usual, 1 / factor))};
}

void report_intervals(const Outputs& out, const Scenario& scenario,
                      const std::vector<double>& factors, Predictor& closed_form,
                      Outcome& outcome) {
  const double pace = factors[tpot_quantity];
  const double first = factors[ttft_quantity];
  const double rate = factors[throughput_quantity];
  const double whole = std::lerp(pace, first, outcome[out.ttft.mean] / outcome[out.e2e.mean]);
  Change slow{first, pace, whole, 1 / rate};
  Change fast{1 / first, 1 / pace, 1 / whole, rate};
  if (scenario.load.clients == 0 && closed_form.represents(scenario)) {
    const Report usual = under_load(closed_form, scenario, 1);
    const auto widen = [&](Change& change, double slower, auto farther) {
      const Change queued = in_open_loop(closed_form, scenario, usual, slower);
      change = {farther(change.ttft, queued.ttft), farther(change.tpot, queued.tpot),
                farther(change.e2e, queued.e2e), 1 / farther(1.0, 1 / queued.throughput)};
    };
    widen(slow, pace, std::ranges::max);
    widen(fast, 1 / pace, std::ranges::min);
  }

  const auto scale = [&](const std::vector<IntervalKeys>& intervals, double low, double high) {
    for (const IntervalKeys& one : intervals)
      one.set(outcome, outcome[one.of] * low, outcome[one.of] * high);
  };
  scale(out.intervals.ttft, fast.ttft, slow.ttft);
  scale(out.intervals.tpot, fast.tpot, slow.tpot);
  scale(out.intervals.e2e, fast.e2e, slow.e2e);
  scale(out.intervals.throughput, slow.throughput, fast.throughput);
  if (std::isnan(outcome[out.max_request_rate])) return;
  const auto [least, most] = capacity_range(closed_form, scenario.unscaled(), factors);
  scale({out.intervals.max_request_rate}, least, most);
}

}  // namespace isopleth::serving
