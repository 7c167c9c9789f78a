// Arrivals at a rate. The batch settles where Little's law holds. A request then queues twice: for
// a place in the batch, as at one of many servers, and for the prompts ahead of it, as at one.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "models/core/normal.hpp"
#include "models/serving/analytic/loops.hpp"
#include "models/serving/analytic/overflow.hpp"
#include "models/serving/analytic/prompt_queue.hpp"
#include "models/serving/analytic/roots.hpp"
#include "models/serving/analytic/waves.hpp"

namespace isopleth::serving {
namespace {

/// The chance that a request waits, and for how long on average, counting those that do not.
struct Queueing {
  double chance = 0;
  Seconds mean = 0;
};

/// A request's stay beside a given number of others.
struct Stay {
  Step step{};
  /// Absent where another pool prefills.
  std::optional<PromptQueue> prompts{};
  PromptFlow flow{};
  /// The requests that come in a second, or that prefill lets through.
  double rate = 0;
  /// The share of the decode steps that carry prompts.
  double mixed = 0;
  Seconds decode = 0, tpot = 0;

  [[nodiscard]] Seconds life() const { return flow.prefill + decode; }
};

class OpenLoop {
 public:
  explicit OpenLoop(const LoopInputs& inputs)
      : in_(inputs),
        model_(inputs.model),
        lengths_(model_.lengths()),
        replicas_(real(model_.fleet().replicas)),
        places_(model_.places().count),
        rate_(inputs.scenario.load.rate * (1 - lengths_.rejected_share) / replicas_),
        requests_(std::max(1.0, inputs.requests() / replicas_)),
        capacity_(sustained_rate(model_) * (1 - lengths_.rejected_share) / replicas_),
        full_(when_full(model_)) {}

  [[nodiscard]] LoopResult solve() const {
    const double most = lengths_.steps() > 0 ? std::min(places_, requests_) - 1 : 0;
    const double others =
        least_fixed_point([&](double count) { return others_during(stay_beside(count)); }, most);
    const Stay stay = stay_beside(others);
    constexpr double nearly_all = 0.98;
    const bool overflows =
        rate_ >= capacity_ && lengths_.steps() > 0 &&
        (!is_finite() || (requests_ > places_ && stay.rate * stay.life() >= nearly_all * places_));
    LoopResult result = overflows ? overflowing(stay, others) : within_places(stay, others);
    if (!is_finite()) result.duration = requests_ / std::min(rate_, capacity_);
    result.running = std::min(places_, requests_ / result.duration * result.life) * replicas_;
    return result;
  }

 private:
  [[nodiscard]] bool is_finite() const { return !in_.scenario.load.is_endless(); }
  [[nodiscard]] Seconds span_at(double rate) const {
    return is_finite() ? (requests_ - 1) / rate : unbounded;
  }
  [[nodiscard]] Seconds all_sent() const {
    return real(in_.scenario.load.pattern.requests - 1) / in_.scenario.load.rate;
  }
  /// Of one replica's arrivals over a request's life, which any router evens out.
  [[nodiscard]] double count_variance() const { return in_.gap_variance / replicas_; }

  /// A run of finite length has no time to build more of a queue than a random walk's worth.
  [[nodiscard]] double least_slack() const {
    const double requests = is_finite() ? requests_ : most_default_requests;
    return 3.0 / 4 * std::sqrt(std::numbers::pi / 2 / std::min(requests, in_.burst_requests));
  }

  [[nodiscard]] Stay stay_beside(double others) const {
    Stay stay{.step = model_.step(1 + others), .rate = rate_};
    const double steps = lengths_.steps();
    if (model_.is_brought()) {
      stay.decode = (steps + std::min(1.0, others) / 2) * stay.step.time;
      stay.tpot = stay.decode / steps;
      return stay;
    }
    const bool is_alone = places_ <= 1 && steps > 0;
    stay.prompts.emplace(model_, stay.step);
    stay.flow = stay.prompts->flow({.rate = is_alone ? 0 : rate_,
                                    .variance = variance_behind_router(model_, in_.gap_variance),
                                    .least_slack = std::max(least_slack(), 1 - rate_ / capacity_),
                                    .most = requests_});
    if (!is_alone) stay.rate = stay.flow.rate;
    if (steps == 0) return stay;

    const PromptFlow& flow = stay.flow;
    const double free = std::max(1e-9, 1 - flow.rate * flow.extra);
    stay.mixed = std::min(1.0, flow.rate * flow.steps_beside * stay.step.time / free);
    stay.decode = decode_of(stay, steps);
    for (const AnswerKind& kind : lengths_.answers)
      stay.tpot += kind.share * decode_of(stay, kind.steps) / kind.steps;
    // A batch that is at its limit takes prompts in larger groups, and so keeps up.
    if (const Seconds most = std::max(full_.decode, places_ / rate_ - flow.prefill);
        stay.decode > most) {
      stay.tpot *= most / stay.decode;
      stay.decode = most;
    }
    return stay;
  }

  /// Its steps, and the prompts that arrive meanwhile, which are fewer near the end of a run. Its
  /// first steps also meet the run of prompts that its own is part of.
  [[nodiscard]] Seconds decode_of(const Stay& stay, double steps) const {
    const PromptFlow& flow = stay.flow;
    const double taken = std::min(1.0, flow.rate * flow.extra);
    const double per_pass = flow.steps_beside * flow.together;
    const double run = flow.run * (1 - stay.mixed);
    const double passes = run / (1 + run * per_pass / steps) * (1 - stay.mixed);
    const Seconds own = steps * stay.step.time + (1 - taken) * passes * flow.together * flow.extra;
    if (taken == 0 || requests_ <= 1) return steps * stay.step.time;
    const Seconds span = span_at(flow.rate);

    if (is_finite() && own >= (1 - taken) * span) return own + taken * span / 2;
    const Seconds endless = own / std::max(1e-9, 1 - taken);
    return endless - (endless - own) * endless / (2 * span);
  }

  /// By Little's law, less what the start and the end of a finite run lack.
  [[nodiscard]] double overlapping(const Stay& stay) const {
    return others_present(stay.rate, stay.decode, is_finite() ? requests_ : unbounded);
  }

  /// It has more company than the mean where arrivals come in bursts, and where prompts that queued
  /// together go on to decode together.
  [[nodiscard]] double others_during(const Stay& stay) const {
    const double mean = overlapping(stay);
    const double with_it = stay.flow.under_way * stay.rate * stay.flow.total * (1 - stay.mixed);
    const double others =
        mean + std::min(1.0, mean) * (count_variance() - 1) + std::min(mean, with_it);
    // The last wave of a run that has more requests than places is only part full.
    const double waves = is_finite() ? requests_ / places_ : unbounded;
    const double lacking = std::clamp(waves - 1, 0.0, 1.0 / 6) / waves;
    return std::clamp(others, 0.0, (places_ - 1) * (1 - lacking));
  }

  [[nodiscard]] LoopResult within_places(const Stay& stay, double others) const {
    const PromptFlow& flow = stay.flow;
    LoopResult result{.step = stay.step,
                      .tpot = stay.tpot,
                      .prefill = flow.prefill,
                      .fellows = flow.together - 1,
                      .life = stay.life()};
    const Queueing place = lengths_.steps() > 0 ? add_swings(result, stay, others) : Queueing{};
    // How long the last request waits, where prompts fall ever further behind.
    const double run = std::min(requests_, in_.burst_requests);
    const Seconds backlog = std::max(0.0, (run - flow.together) / stay.rate - (run - 1) / rate_);
    const Seconds delay = in_.scenario.front_end;
    if (backlog > flow.ahead) {
      result.ttft.add_even(1, delay + flow.total - flow.ahead / 2, backlog);
    } else if (stay.prompts) {
      stay.prompts->add_latencies(result.ttft, flow, 1 - place.chance, delay + backlog / 2);
    } else {
      result.ttft.add_even(1 - place.chance, delay, 0);
    }
    if (backlog <= flow.ahead && place.chance > 0)
      result.ttft.add_tailed(place.chance, delay + flow.total, place.mean / place.chance);

    constexpr double often = 0.2;
    if (flow.crowded > often) result.limit = Limit::token_budget;
    if (place.chance > often || (lengths_.steps() == 0 && flow.crowded > often))
      result.limit = model_.places().limit;
    constexpr double never = 1e-9;
    if (place.chance > never) result.stalls.preemptions = place.chance * model_.preemptions();
    if (is_finite())
      result.duration =
          all_sent() + delay + backlog + flow.total + place.mean + last_decode(stay, others);
    return result;
  }

  /// Those that the last request finds leave during its answer, if they came much before it.
  [[nodiscard]] Seconds last_decode(const Stay& stay, double others) const {
    if (lengths_.steps() == 0) return 0;
    const double found = std::min(requests_ - 1, std::max(others, stay.rate * stay.decode));
    const double beside = found * (1 - std::min(1.0, span_at(stay.rate) / stay.life()) / 2);
    return last_answer(model_, stay.rate * replicas_, beside);
  }

  /// The batch wanders, and interruptions come at random. Returns the wait for a place that
  /// follows.
  Queueing add_swings(LoopResult& result, const Stay& stay, double others) const {
    const PromptFlow& flow = stay.flow;
    const double steps = lengths_.steps();
    const Stay larger = stay_beside(others + 1);
    // How far a fuller batch slows its requests, and so fills further: 0 not at all, 1 in step.
    const double by_steps = std::clamp((others + 1) * (1 - stay.life() / larger.life()), 0.0, 1.0);
    const double by_prompts = flow.rate * flow.extra * (1 - stay.mixed);
    const double damping = std::max((1 - by_steps) * (1 - by_prompts), 1 / places_);
    const double mean = others_present(stay.rate, stay.life(), is_finite() ? requests_ : unbounded);
    const double deviation = std::sqrt(std::max(others, mean) * count_variance() / damping);

    const double wander =
        std::min(deviation, std::max(0.0, std::min(places_, requests_) - 1 - others) / 2);
    const double interruptions = flow.rate * stay.decode;
    const Seconds uneven = flow.extra * std::sqrt(interruptions) *
                           std::sqrt(variance_behind_router(model_, in_.gap_variance)) /
                           std::max(1 - by_prompts, 1 / std::sqrt(1 + interruptions));
    const Seconds by_batch = wander * (larger.decode - stay.decode) / steps * std::sqrt(2.0 / 3);
    const Seconds by_stalls = uneven * std::sqrt(lengths_.mean_inverse_steps / steps);
    // On a lone replica the same burst brings both; a router spreads it over the others.
    result.tpot_deviation = std::sqrt(by_batch * by_batch + by_stalls * by_stalls +
                                      2 * by_batch * by_stalls / replicas_);
    result.stalls = {.prompts = std::min(requests_ - 1, interruptions),
                     .fellows = flow.together - 1,
                     .run = std::min(flow.run, requests_),
                     .wander = wander * std::abs(larger.step.time - stay.step.time)};
    // The queue for prompts is that for the token budget.
    if (model_.places().limit == Limit::token_budget && stay.prompts) return {};
    return queue_for_place(mean, deviation);
  }

  /// The chance that all places are taken: the utilisation for one place, and by Halfin and Whitt's
  /// formula for many. The wait is then Kingman's.
  [[nodiscard]] Queueing queue_for_place(double mean_batch, double batch_deviation) const {
    if (requests_ <= places_) return {};
    const double use = std::min(1.0, rate_ / capacity_);
    constexpr double far_off = 30;
    const double margin =
        std::clamp((places_ - mean_batch) / std::max(1.0, batch_deviation), 0.0, far_off);
    const double many = 1 / (1 + margin * normal_below(margin) * std::sqrt(2 * std::numbers::pi) *
                                     std::exp(margin * margin / 2));
    const double fewness = 1 / std::sqrt(places_);
    const double chance = std::pow(use, fewness) * std::pow(many, 1 - fewness);
    const double variance = std::pow(lengths_.output_deviation * full_.step.time, 2) +
                            std::max(0.0, full_.extra_squared - full_.extra * full_.extra);
    const double spread = count_variance() + variance / (full_.total() * full_.total());
    const double slack = std::max(1 - use, least_slack() * std::sqrt(spread));
    return {chance, slack > 0 ? chance * spread / (2 * slack * capacity_) : 0};
  }

  [[nodiscard]] LoopResult overflowing(const Stay& stay, double others) const {
    const Stay half_full = stay_beside(others / 2);
    const PromptFlow& flow = half_full.flow;
    LoopResult result =
        overflow(model_, {.requests = requests_,
                          .rate = rate_,
                          .prefill_rate = half_full.rate,
                          .others = others,
                          .first_token = in_.scenario.front_end + flow.total - flow.ahead / 2,
                          .life = flow.total + stay.decode});
    result.duration += all_sent();
    return result;
  }

  const LoopInputs& in_;
  const ServiceModel& model_;
  const Lengths& lengths_;
  double replicas_;
  /// For one replica: its places, its arrivals a second, all of them, and the most in a second.
  double places_, rate_, requests_, capacity_;
  Service full_;
};

}  // namespace

LoopResult open_loop(const LoopInputs& inputs) { return OpenLoop(inputs).solve(); }

}  // namespace isopleth::serving
