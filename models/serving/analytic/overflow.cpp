#include "models/serving/analytic/overflow.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/normal.hpp"
#include "models/serving/analytic/waves.hpp"

namespace isopleth::serving {
namespace {

class Overflow {
 public:
  Overflow(const ServiceModel& model, const Filling& filling)
      : model_(model),
        filling_(filling),
        full_(when_full(model)),
        places_(model.places().count),
        waves_(std::max(1.0, filling.requests / places_)),
        fill_(places_ / filling.rate),
        round_(std::lerp(full_.total(), std::min(full_.total(), filling.life), 1 / waves_)),
        line_(line_of_arrivals()) {}

  [[nodiscard]] LoopResult solve() const {
    const double steps = model_.lengths().steps();
    const Step step = model_.step(1 + filling_.others);
    // The last wave meets only half as many prompts.
    const Seconds interrupted = full_.decode - steps * full_.step.time;
    const Seconds decode = steps * step.time + interrupted * (1 - 1 / (2 * waves_));
    const double admitted = admitted_at_first();
    const Seconds preempted = wait_when_preempted(admitted);
    LoopResult result{
        .step = step,
        .tpot = (decode + preempted) / steps,
        .tpot_deviation = std::hypot(interrupted / std::sqrt(3 * waves_), preempted) / steps,
        .stalls = {.prompts = model_.is_brought() ? 0 : places_ - 1,
                   .fellows = full_.fellows,
                   .preemptions = (1 - 1 / waves_) * model_.preemptions(),
                   .preempted = preempted},
        .prefill = full_.prefill,
        .fellows = full_.fellows,
        .life = full_.prefill + decode,
        .duration = filling_.first_token + after_last_arrival(),
        .limit = model_.places().limit};
    const double met = requests_on_replica(1);
    result.ttft.add_even(admitted / met, filling_.first_token, line_.burst * admitted / places_);
    line_.add_waits(result.ttft, admitted, met, 1 / met, filling_.first_token);
    return result;
  }

 private:
  /// Each waits as if all had come at once, less the time by which it came later.
  [[nodiscard]] WaitingLine line_of_arrivals() const {
    const Lengths& lengths = model_.lengths();
    const Seconds burst = std::max(0.0, places_ / filling_.prefill_rate - fill_);
    const Seconds scatter = scatter_after(lengths, waves_ / 2) / lengths.steps() * round_;
    const Seconds width = std::min(round_, std::hypot(fill_ + burst, scatter));
    return {places_, burst, std::max(0.0, round_ - fill_), std::max(0.0, width - fill_)};
  }

  /// A router that goes by prefix leaves some replicas more than their share, and the long waits
  /// are on those.
  [[nodiscard]] double requests_on_replica(double deviations) const {
    constexpr double beyond_chance = 2;
    if (!is_routed_by_prefix(model_)) return filling_.requests;
    const double others = 1 - 1 / real(model_.fleet().replicas);
    return filling_.requests + deviations * beyond_chance * std::sqrt(filling_.requests * others);
  }

  /// The quicker the first wave comes, the less it has grown, and the more the cache lets in.
  [[nodiscard]] double admitted_at_first() const {
    const double grown = std::min(1.0, (fill_ + line_.burst) / (2 * round_));
    return std::min(filling_.requests, model_.preemptions() > 0
                                           ? std::lerp(model_.places_at_first(), places_, grown)
                                           : places_);
  }

  /// Of the mean request: those that the first wave loses, and those that later ones do.
  [[nodiscard]] Seconds wait_when_preempted(double admitted) const {
    Mixture lost;
    line_.add_waits(lost, places_, admitted, 1 / filling_.requests, 0);
    return lost.mean() +
           std::min(model_.preempted() / places_ * round_, line_.wait_at(filling_.requests) / 4);
  }

  /// The last wave has the replica to itself, unless scatter or preemption has mixed the waves.
  [[nodiscard]] Seconds after_last_arrival() const {
    const double replicas = real(model_.fleet().replicas);
    const double requests = requests_on_replica(expected_slowest(replicas));
    WaitingLine line = line_;
    if (model_.preemptions() > 0) line.width = line.round;
    const double part = requests / places_ - std::ceil(requests / places_) + 1;
    const double mixed = (line.width + fill_) / (line.round + fill_);
    return line.wait_at(requests) + last_answer(model_, replicas * places_ / round_,
                                                (places_ - 1) * std::lerp(part, 0.5, mixed));
  }

  const ServiceModel& model_;
  Filling filling_;
  Service full_;
  double places_, waves_;
  /// The time in which a wave arrives, and in which one is served.
  Seconds fill_, round_;
  WaitingLine line_;
};

}  // namespace

LoopResult overflow(const ServiceModel& model, const Filling& filling) {
  return Overflow(model, filling).solve();
}

}  // namespace isopleth::serving
