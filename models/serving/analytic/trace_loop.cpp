// Recorded arrivals come in bursts and lulls. Each request is taken to meet the steady state of the
// rate around it, and to wait for whatever backlog the bursts before it have left.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "models/serving/analytic/loops.hpp"
#include "models/serving/analytic/prompt_queue.hpp"

namespace isopleth::serving {
namespace {

constexpr std::size_t most_samples = 500;
/// Requests by how busy they find the fleet, and finer towards the busiest.
constexpr std::array class_edges = {0.0, 0.25, 0.5, 0.75, 0.9, 0.96, 0.985, 1.0};
/// TPOT's deviation is at most this many times the distance from its least to its mean.
constexpr double steepest = 3;
/// Stalls are those of the class that this share of the requests falls in.
constexpr double typical_class = 0.8;
/// Faster arrivals add to the backlog, and no longer to the batch.
constexpr double highest_use = 0.85;
/// A burst does not last long enough to build a steady state's queue.
constexpr double requests_in_a_burst = 20;
/// Much of a burst, and of the backlog that it leaves, is over before a request is.
constexpr double lasting = 0.7;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / real(std::ssize(values));
}

/// The mean of one class of the sorted samples.
double class_mean(std::span<const double> sorted, std::size_t index) {
  const auto place = [&](std::size_t edge) {
    return class_edges.at(edge) * real(std::ssize(sorted));
  };
  const auto first = static_cast<std::size_t>(place(index));
  return mean_of(
      sorted.subspan(first, static_cast<std::size_t>(std::ceil(place(index + 1))) - first));
}

class TraceLoop {
 public:
  explicit TraceLoop(const LoopInputs& inputs)
      : in_(inputs),
        requests_(inputs.summary.requests()),
        rate_(inputs.scenario.load.rate),
        stride_((requests_.size() + most_samples - 1) / most_samples),
        saturation_(sustained_rate(inputs.model)) {}

  [[nodiscard]] LoopResult solve() const {
    LoopResult result = open_loop(in_);
    if (rate_ >= saturation_) return result;
    const Seconds life = steady(mean_of(local_rates(result.life))).life;
    const std::vector<double> rates = local_rates(life);
    const std::vector<Seconds> waits = backlogs();

    result.ttft = {};
    result.tpot = 0;
    double tpot_squared = 0;
    double batch = 0;
    for (std::size_t i = 0; i + 1 < class_edges.size(); ++i) {
      const double share = class_edges.at(i + 1) - class_edges.at(i);
      LoopResult local = steady(class_mean(rates, i));
      local.tpot = std::max(local.tpot, tpot_after(class_mean(waits, i), local.step));
      const Seconds counted = local.ttft.mean() - in_.scenario.front_end - local.prefill;
      result.ttft.add_all(share, local.ttft, std::max(0.0, class_mean(waits, i) - counted));
      batch += share * local.step.batch.all_tokens;
      result.tpot += share * local.tpot;
      if (class_edges.at(i) < typical_class) result.stalls = local.stalls;
      tpot_squared += share * (std::pow(local.tpot, 2) + tpot_variance(local));
      if (i == 0) result.least_tpot = std::min(local.step.time, local.tpot);
    }
    result.step = in_.model.step(batch);
    result.tpot_deviation = std::sqrt(std::max(0.0, tpot_squared - result.tpot * result.tpot));
    result.least_tpot =
        std::clamp(result.tpot - result.tpot_deviation / steepest, 0.0, result.least_tpot);
    return result;
  }

 private:
  /// A request that has waited behind a backlog has about as much behind it, which holds up its
  /// first steps.
  [[nodiscard]] Seconds tpot_after(Seconds backlog, const Step& step) const {
    const ServiceModel& model = in_.model;
    if (model.is_brought()) return 0;
    const Seconds longest =
        model.is_chunked() ? PromptQueue(model, step).full_iteration() : unbounded;
    Seconds tpot = 0;
    for (const AnswerKind& kind : model.lengths().answers)
      tpot += kind.share * std::min(longest, step.time + lasting * backlog / kind.steps);
    return tpot;
  }

  /// A few prompts of very different lengths fall on answers of very different lengths.
  [[nodiscard]] double tpot_variance(const LoopResult& local) const {
    constexpr double most = 4;
    const Lengths& lengths = in_.model.lengths();
    const double unevenness = lengths.steps() * lengths.mean_inverse_steps *
                              (1 + std::pow(lengths.input_deviation / lengths.input, 2));
    const Seconds added = std::max(0.0, local.tpot - local.step.time);
    return std::pow(local.tpot_deviation, 2) +
           added * added * std::min(most, unevenness / (1 + local.stalls.prompts));
  }

  [[nodiscard]] LoopResult steady(double rate) const {
    Scenario scenario = in_.scenario;
    scenario.load.rate = std::clamp(rate, rate_ / real(std::ssize(requests_)),
                                    std::max(rate_, highest_use * saturation_));
    return open_loop({scenario, in_.summary, in_.model, requests_in_a_burst});
  }

  /// Sorted: the rate of other arrivals within a request's `life`, less the scatter that Poisson
  /// arrivals would show too, since the steady state has that already.
  [[nodiscard]] std::vector<double> local_rates(Seconds life) const {
    std::vector<double> counts;
    for (std::size_t i = 0; i < requests_.size(); i += stride_) {
      const auto before = [&](double offset) {
        return std::ranges::lower_bound(requests_, requests_[i].arrival + offset, {},
                                        &Request::arrival);
      };
      counts.push_back(
          real(std::max<Count>(0, before(life * rate_ / 2) - before(-life * rate_ / 2) - 1)));
    }
    const double mean = mean_of(counts);
    const double variance = std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0) /
                                real(std::ssize(counts)) -
                            mean * mean;
    const double kept = variance > mean ? lasting * std::sqrt(1 - mean / variance) : 0;
    for (double& count : counts) count = std::lerp(mean, count, kept) / life;
    std::ranges::sort(counts);
    return counts;
  }

  /// Sorted: the wait behind earlier prompts or for a place, by Lindley's recursion with the fleet
  /// as one server.
  [[nodiscard]] std::vector<Seconds> backlogs() const {
    const Fleet& fleet = in_.scenario.fleet;
    const Service packed = in_.model.serve({.others = in_.model.places().count - 1, .phases = 0});
    const Seconds per_token =
        packed.prefill / (1 + packed.fellows) / in_.model.lengths().input / real(fleet.replicas);
    // Work that the other ranks, and the other places, take without anyone waiting.
    const Seconds other_ranks = real(fleet.all_ranks() - 1) * in_.model.lengths().input * per_token;
    const Seconds other_places =
        (in_.model.places().count * real(fleet.replicas) - 1) / saturation_;
    const Count longest = fleet.longest_context();

    std::vector<Seconds> waits;
    Seconds prompts = 0;
    Seconds all_work = 0;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      const Seconds gap = i > 0 ? (requests_[i].arrival - requests_[i - 1].arrival) / rate_ : 0;
      prompts = std::max(0.0, prompts - gap);
      all_work = std::max(0.0, all_work - gap);
      if (i % stride_ == 0)
        waits.push_back(std::max({0.0, prompts - other_ranks, all_work - other_places}));
      if (last_context(requests_[i]) <= longest) prompts += requests_[i].input * per_token;
      all_work += 1 / saturation_;
    }
    std::ranges::sort(waits);
    return waits;
  }

  const LoopInputs& in_;
  /// With arrivals at one a second on average.
  std::span<const Request> requests_;
  double rate_;
  std::size_t stride_;
  double saturation_;
};

}  // namespace

LoopResult trace_loop(const LoopInputs& inputs) { return TraceLoop(inputs).solve(); }

}  // namespace isopleth::serving
