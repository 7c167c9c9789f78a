#include "models/serving/analytic/blend.hpp"

#include <algorithm>
#include <cmath>

#include <boost/math/tools/toms748_solve.hpp>

#include "models/core/normal.hpp"

namespace isopleth::serving {
namespace {

/// A latency that is log-normal on either side of its 90th percentile, through the three that are
/// known.
double share_within(const Latency& latency, Seconds limit) {
  constexpr double at_p90 = 1.2815515655446004;
  constexpr double at_p99 = 2.3263478740408408;
  constexpr double least_spread = 1e-6;
  constexpr double far = 5;
  if (latency.p90 <= 0) return 1;
  const double beyond = std::log(limit / latency.p90);
  const double spread = beyond > 0 ? std::log(latency.p99 / latency.p90) / (at_p99 - at_p90)
                                   : std::log(latency.p90 / latency.p50) / at_p90;
  const double deviations = at_p90 + beyond / std::max(least_spread, spread);
  return std::abs(deviations) > far ? static_cast<double>(deviations > 0)
                                    : normal_below(deviations);
}

}  // namespace

Latency Blend::Part::latency(Latency Report::* which) const {
  const Latency& own = steady->*which;
  if (which == &Report::tpot) return own;
  return {own.mean + wait, own.p50 + wait, own.p90 + wait, own.p99 + wait};
}

void Blend::add(double requests, const Report& steady, Seconds wait) {
  /// Waits that differ by a few percent count as one.
  constexpr double steps_in_an_octave = 16;
  if (!(requests > 0)) return;
  if (wait > 0)
    wait = std::exp2(std::round(steps_in_an_octave * std::log2(wait)) / steps_in_an_octave);
  const auto [place, is_new] = places_.try_emplace({&steady, wait}, parts_.size());
  if (is_new) parts_.push_back({&steady, wait});
  parts_[place->second].requests += requests;
}

void Blend::add(const Blend& other) {
  for (const Part& part : other.parts_) add(part.requests, *part.steady, part.wait);
}

template <class Function>
double Blend::sum(const Function& of_part) const {
  double total = 0;
  for (const Part& part : parts_) total += part.requests * of_part(part);
  return total;
}

double Blend::requests() const {
  return sum([](const Part&) { return 1; });
}

double Blend::attained() const {
  return sum([&](const Part& part) {
    if (part.wait == 0 || ttft_target_ == unbounded) return part.steady->attainment;
    if (part.wait >= ttft_target_) return 0.0;
    return std::min(part.steady->attainment,
                    share_within(part.steady->ttft, ttft_target_ - part.wait));
  });
}

Seconds Blend::waited() const {
  return sum([](const Part& part) { return part.wait; });
}

Seconds Blend::percentile(Latency Report::* which, double share) const {
  constexpr double margin = 1.01;
  constexpr std::uintmax_t most_steps = 60;
  constexpr unsigned bits = 12;
  Seconds least = unbounded;
  Seconds most = 0;
  for (const Part& part : parts_) {
    least = std::min(least, part.latency(which).p50);
    most = std::max(most, part.latency(which).p99);
  }
  if (parts_.empty()) return no_value;
  if (least <= 0) return most;
  const double wanted = share * requests();
  const auto excess = [&](Seconds limit) {
    return sum([&](const Part& part) { return share_within(part.latency(which), limit); }) - wanted;
  };
  std::uintmax_t steps = most_steps;
  const auto [low, high] =
      boost::math::tools::toms748_solve(excess, least / margin, most * margin,
                                        boost::math::tools::eps_tolerance<double>(bits), steps);
  return (low + high) / 2;
}

Latency Blend::latency(Latency Report::* which) const {
  // Each is found to a tolerance, which could put near ones out of order.
  const Seconds p50 = percentile(which, 0.5);
  const Seconds p90 = std::max(p50, percentile(which, 0.9));
  return {sum([&](const Part& part) { return part.latency(which).mean; }) / requests(), p50, p90,
          std::max(p90, percentile(which, 0.99))};
}

Report Blend::report() const {
  const double all = requests();
  const auto mean = [&](auto of_report) {
    return sum([&](const Part& part) { return std::invoke(of_report, *part.steady); }) / all;
  };
  const auto in_batch = [&](double Batch::* field) {
    return mean([&](const Report& steady) { return steady.batch.*field; });
  };
  const Report& usual = *std::ranges::max_element(parts_, {}, &Part::requests)->steady;
  const Throughput each = usual.throughput.times(1 / usual.throughput.requests);
  Report report{.completed = all * each.answers,
                .rejected = all * (1 - each.answers),
                .throughput = each,
                .attainment = attained() / all,
                .ttft = latency(&Report::ttft),
                .tpot = latency(&Report::tpot),
                .e2e = latency(&Report::e2e),
                .itl_p99 = mean(&Report::itl_p99),
                .stall_p99 = mean(&Report::stall_p99),
                .answer = latency(&Report::answer),
                .handover = mean(&Report::handover),
                .limit = usual.limit,
                .batch = {.decodes = in_batch(&Batch::decodes),
                          .all_tokens = in_batch(&Batch::all_tokens),
                          .cache_reads = in_batch(&Batch::cache_reads)},
                .tokens_per_step = usual.tokens_per_step,
                .hit_rate = mean(&Report::hit_rate),
                .host_hit_rate = mean(&Report::host_hit_rate),
                .kv_use = mean(&Report::kv_use)};
  report.throughput.working_power = mean([](const Report& steady) {
    return steady.throughput.working_power / steady.throughput.requests;
  });
  report.preemptions = report.completed * mean([](const Report& steady) {
                         return steady.preemptions / steady.completed;
                       });
  return report;
}

}  // namespace isopleth::serving
