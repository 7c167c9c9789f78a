// Each stage is a queue at the rate of questions, and that rate is found by Little's law.
#include <cmath>

#include "models/rag/plan/deployment.hpp"

namespace isopleth::rag {
namespace {

/// Beyond this share of saturation, more questions add little but waiting.
constexpr double fullest = 0.9;

/// Sakasegawa's wait at several servers, for jobs of one length.
Seconds wait_at(double servers, double use, Seconds each) {
  return use < 1
             ? each * std::pow(use, std::sqrt(2 * (servers + 1)) - 1) / (2 * servers * (1 - use))
             : unbounded;
}

/// Of a `wait` there. Those who wait at all do so as at one server that is as fast as them all, for
/// which Takács's formula is exact.
double variance_of(Seconds wait, double servers, double use, Seconds each) {
  return use < 1 ? std::max(0.0, wait * (each / servers * (use / (1 - use) + 2.0 / 3) - wait)) : 0;
}

/// Of the wait for the end of a `step`, which is under way with this chance.
double variance_of_rest(double chance, Seconds step) {
  return step * step * chance * (1.0 / 3 - chance / 4);
}

enum class Loop : std::uint8_t { closed, open };

class Network {
 public:
  explicit Network(const Deployment& deployment)
      : on_(deployment), demand_(deployment.pipeline->demand) {}

  /// Its latency is infinite if the rate is too high.
  [[nodiscard]] Performance at(double rate, Loop loop = Loop::closed) const {
    Performance result{.rate = rate};
    const double calls =
        rate * (demand_[expand].calls + demand_[generate].calls) / real(on_.replicas);
    add_small_models(result, on_.shares_gpus() ? on_.generator->at(calls).tpot : 0);

    const double left = on_.shares_gpus() ? 1 - result.small_model_use() : 1;
    const bool keeps_up = calls <= left * on_.generator->saturation();
    const Pace pace = keeps_up && loop == Loop::open
                          ? on_.generator->at_random(calls / left, on_.replicas)
                          : on_.generator->at(keeps_up ? calls / left : 0);
    if (pace.ttft == unbounded) return {.rate = rate, .times = {unbounded}};
    result.tpot = pace.tpot / left;
    result.tpot_deviation = pace.tpot_deviation / left;
    // The wait for a first token varies at least as much as an exponential one.
    const Seconds ttft_deviation =
        std::max(pace.ttft_deviation, pace.ttft - on_.generator->at(0).ttft);
    for (const Stage stage : {expand, generate}) {
      const Demand& own = demand_.at(stage);
      result.times.at(stage) =
          keeps_up ? (own.calls * pace.ttft + (own.output - own.calls) * pace.tpot) / left
                   : unbounded;
      result.wait_variance.at(stage) = ttft_deviation * ttft_deviation / (left * left);
    }

    if (loop == Loop::open && on_.shares_gpus()) add_waits_for_prompts(result, calls);

    if (const Demand& searches = demand_[search]; searches.calls > 0) {
      const Seconds each = on_.search_time(searches.input / searches.calls);
      result.use[search] = rate * searches.calls * each / real(on_.searchers);
      const Seconds wait = wait_at(real(on_.searchers), result.use[search], each);
      result.times[search] = searches.calls * (each + wait);
      result.wait_variance[search] =
          variance_of(wait, real(on_.searchers), result.use[search], each);
    }
    return result;
  }

  /// The highest rate for which `holds`, which must be true of lower ones and of no overload.
  template <class Predicate>
  [[nodiscard]] Performance highest(Predicate holds) const {
    constexpr double precision = 1 + 1e-7;
    constexpr double nearly_none = 1e-9;
    double high = 2 * real(on_.replicas) * on_.generator->saturation() /
                  (demand_[expand].calls + demand_[generate].calls);
    double low = high * nearly_none;
    while (high > low * precision) {
      const double middle = std::sqrt(low * high);
      (holds(at(middle)) ? low : high) = middle;
    }
    return at(low);
  }

  [[nodiscard]] Performance saturated() const { return at(on_.saturation); }

 private:
  /// A batch has the calls that came during the last one, or during the LLM's `step`, up to its
  /// limit.
  void add_small_models(Performance& result, Seconds step) const {
    const double rate = result.rate / real(on_.small_hosts());
    double flowing = 0;
    Seconds fixed = 0;
    for (const Stage stage : small_model_stages) {
      flowing += rate * (on_.batch_time(stage, demand_.at(stage).input) - on_.batch_time(stage, 0));
      if (demand_.at(stage).calls > 0) fixed += on_.batch_time(stage, 0);
    }
    const Seconds cycle = flowing < 1 ? (step + fixed) / (1 - flowing) : unbounded;
    Seconds found = 0;
    double busy = 0;
    for (const Stage stage : small_model_stages) {
      const Demand& own = demand_.at(stage);
      if (own.calls == 0) continue;
      const double batch = std::clamp(rate * own.calls * cycle, 1.0, real(on_.batch));
      const Seconds time = on_.batch_time(stage, batch * own.input / own.calls);
      const double share = rate * own.calls / batch * time;
      result.use.at(stage) = on_.shares_gpus()
                                 ? share
                                 : rate * own.calls * on_.least_time(stage, own.input / own.calls);
      result.times.at(stage) = own.calls * time;
      found += share * time;
      busy += share;
    }
    if (busy == 0) return;
    // A GPU that batches may always be busy, and then a call waits for half of a batch. A queue
    // builds up only as full batches fall behind.
    const double hosts = on_.shares_gpus() ? 1 : real(on_.small_gpus);
    const Seconds wait = std::max(std::min(wait_at(hosts, busy, found / busy), found / busy / 2),
                                  wait_at(hosts, result.small_model_use(), found / busy));
    const double stepping = in_a_step(result.rate, step);
    for (const Stage stage : small_model_stages) {
      if (demand_.at(stage).calls == 0) continue;
      result.times.at(stage) += demand_.at(stage).calls * (wait + stepping * step / 2);
      result.wait_variance.at(stage) =
          variance_of(wait, hosts, result.small_model_use(), found / busy) +
          variance_of_rest(stepping, step);
    }
  }

  /// A call that comes at random is the likelier to find the LLM in one of its long steps, those
  /// that carry a prompt.
  void add_waits_for_prompts(Performance& result, double calls) const {
    const Pace idle = on_.generator->at(0);
    const Seconds longer =
        std::max(0.0, idle.ttft - on_.generator->scenario().front_end - idle.tpot);
    const double chance = std::min(1.0, calls * longer);
    for (const Stage stage : small_model_stages) {
      result.times.at(stage) += demand_.at(stage).calls * chance * longer / 2;
      result.wait_variance.at(stage) += variance_of_rest(chance, longer);
    }
  }

  [[nodiscard]] double in_a_step(double rate, Seconds step) const {
    return std::min(1.0, rate * (demand_[expand].output + demand_[generate].output) * step /
                             real(on_.replicas));
  }

  const Deployment& on_;
  const ByStage<Demand>& demand_;
};

Stage full_stage(const Performance& saturated) {
  constexpr double no_room = 0.99;
  if (saturated.use[search] > no_room) return search;
  return saturated.small_model_use() > no_room
             ? std::ranges::max(small_model_stages, {},
                                [&](Stage stage) { return saturated.use.at(stage); })
             : generate;
}

}  // namespace

double saturation_of(const Deployment& deployment) {
  const auto keeps_up = [](const Performance& tried) { return tried.latency() < unbounded; };
  return Network(deployment).highest(keeps_up).rate;
}

/// A question finds the others at their own rate. Those that no stage has room for wait at the one
/// that is full.
Performance solve(const Deployment& deployment, double concurrency) {
  const Network network(deployment);
  const double others = 1 - 1 / concurrency;
  Performance result = network.highest([&](const Performance& tried) {
    return tried.rate * tried.latency() <= concurrency * others;
  });
  const Performance full = network.saturated();
  result.rate = std::min(full.rate, concurrency / result.latency());
  result.times.at(full_stage(full)) += concurrency / result.rate - result.latency();
  // With so many questions and no more, a queue varies only as much as the count of those
  // elsewhere.
  for (const Stage stage : {encode, search, rerank, compress}) {
    const Seconds elsewhere = result.latency() - result.times.at(stage);
    result.wait_variance.at(stage) =
        std::min(result.wait_variance.at(stage), elsewhere / result.rate);
  }
  result.saturation = full.rate;
  result.attainment = estimate_attainment(deployment, result);
  return result;
}

Performance solve_open(const Deployment& deployment) {
  const Network network(deployment);
  const double saturation = deployment.saturation;
  const double rate = deployment.pipeline->load.rate.value_or(0);
  Performance result = network.at(std::min(rate, saturation), Loop::open);
  if (rate >= saturation || result.latency() == unbounded)
    return {.saturation = std::min(rate, saturation), .keeps_up = false};
  result.saturation = saturation;
  result.attainment = estimate_attainment(deployment, result);
  return result;
}

/// A queue's wait has no bound at saturation, so it is taken a little below. The LLM's has one.
double flooding_concurrency(const Deployment& deployment) {
  constexpr double margin = 1.5;
  const Network network(deployment);
  const Performance full = network.saturated();
  Performance nearly = network.at(fullest * full.rate);
  for (const Stage stage : {expand, generate}) nearly.times.at(stage) = full.times.at(stage);
  return 1 + margin * full.rate * nearly.latency();
}

Performance solve_within(const Deployment& deployment, Seconds latency) {
  const Network network(deployment);
  const Performance full = network.at(fullest * deployment.saturation);
  if (full.latency() <= latency) return full;
  return network.highest([&](const Performance& tried) { return tried.latency() <= latency; });
}

}  // namespace isopleth::rag
