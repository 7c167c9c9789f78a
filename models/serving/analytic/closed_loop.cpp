// All clients start together, so the first wave of prompts waits on itself, and clients beyond the
// places stand in line. Each later request follows its client's last answer.
#include <algorithm>
#include <cmath>

#include "models/serving/analytic/loops.hpp"
#include "models/serving/analytic/waves.hpp"

namespace isopleth::serving {
namespace {

class ClosedLoop {
 public:
  explicit ClosedLoop(const LoopInputs& inputs)
      : model_(inputs.model),
        lengths_(model_.lengths()),
        fleet_(model_.fleet()),
        delay_(inputs.scenario.front_end) {
    const double all_clients =
        std::min(real(inputs.scenario.load.clients), std::max(1.0, inputs.requests()));
    clients_ = clients_together(all_clients, fleet_.replicas);
    replicas_ = all_clients / clients_;
    requests_ = std::max(clients_, inputs.requests() / replicas_);
    running_ = std::min(clients_, model_.places().count);
    admitted_ = std::min(clients_, model_.places_at_first());
    // Room that is reserved is never lost, but long answers come to hold more of it than at first.
    if (model_.preemptions() == 0)
      admitted_ = running_ = std::lerp(running_, admitted_, std::sqrt(running_ / requests_));
    waves_ = requests_ / running_;
    burst_steps_ = running_ * model_.mean_prompt().tokens /
                   (ranks() * model_.filled(model_.room((running_ / ranks() - 1) / 2)));
  }

  [[nodiscard]] LoopResult solve() const {
    const Service steady = steady_service();
    const Opening opening = opening_burst();
    const Convoy convoy = convoy_in(steady, opening.service);
    const Seconds stepping = lengths_.steps() * steady.step.time;
    const double later = 1 - 1 / waves_;

    // A prompt that a request waits for does not interrupt it.
    const Seconds usual_wait = is_full() ? steady.wait : std::max(delay_, steady.wait);
    const Seconds wait = std::lerp(usual_wait, convoy.mean_wait(), convoy.share);
    const Seconds interrupted = std::max(0.0, steady.decode - stepping - (wait - usual_wait));
    const Seconds cycle = wait + steady.prefill + stepping + interrupted;

    // The first wave sees half of its own prompts and half of the next's; the last only half.
    const Ending ending =
        ending_of(model_, {running_, replicas_, waves_, model_.is_chunked() ? burst_steps_ : 0},
                  steady.step.time);
    const Seconds decode = stepping + later * interrupted + opening.stall / (2 * waves_) +
                           opening.rework - ending.thinning;
    const Seconds round = decode + later * (wait + steady.prefill) +
                          (delay_ + opening.service.prefill + opening.burst / 2) / waves_;

    // Clients beyond the places hide the delay.
    const Seconds hidden = is_full() ? delay_ : 0;
    const double each = requests_ / clients_;
    LoopResult result{
        .step = steady.step,
        .prefill = steady.prefill,
        .life = round,
        .duration = std::max(waves_ * round, each * (round + later * hidden)) + ending.tail,
        .steady_duration = std::max(waves_ * cycle, each * (cycle + hidden)),
        .running = running_ * replicas_,
        .limit = is_full() ? model_.places().limit : Limit::none};
    Seconds preempted = add_first_requests(result.ttft, opening, cycle);
    if (is_full()) {
      preempted += add_requests_in_line(result.ttft, wait + steady.prefill, cycle, opening.burst);
    } else {
      add_later_requests(result.ttft, steady, convoy);
    }
    if (lengths_.steps() == 0) return result;
    result.stalls = stalls_in(steady, convoy, opening.burst, preempted);
    set_tpot(result, steady, opening, decode + preempted, later * interrupted);
    return result;
  }

 private:
  /// The first wave's prompts.
  struct Opening {
    Service service{};
    /// From its first request's first token to its last one's, and how much of that is not
    /// decoding.
    Seconds burst = 0, stall = 0;
    /// For the mean request of the run: computing again what the wave loses as it outgrows the
    /// cache.
    Seconds rework = 0;
  };

  /// Clients that come back as a wave, and queue behind each other again.
  struct Convoy {
    double share = 0;
    /// The wait at its head, which grows by `longer` over this share of it and then stays.
    Seconds least = 0, longer = 0;
    double growing = 1;

    [[nodiscard]] Seconds mean_wait() const { return least + longer * (1 - growing / 2); }
  };

  [[nodiscard]] double ranks() const { return real(fleet_.ranks); }
  [[nodiscard]] bool is_full() const { return clients_ > running_; }
  /// The share of the requests that follow an answer.
  [[nodiscard]] double returning() const { return 1 - clients_ / requests_; }

  /// That a returning client has had.
  [[nodiscard]] double typical_answers() const { return std::max(1.0, waves_ / 2); }
  /// The steps over which a wave's requests are spread, after this many answers each.
  [[nodiscard]] double phases_after(double answers) const {
    return std::hypot(burst_steps_, scatter_after(lengths_, answers));
  }
  /// The same in time.
  [[nodiscard]] Seconds width_of(Seconds cycle, Seconds burst, double answers) const {
    const double scattered = scatter_after(lengths_, answers) / std::max(1.0, lengths_.steps());
    return std::min(cycle, std::hypot(burst, scattered * cycle));
  }

  /// The iterations until a busy rank sees a request that has arrived.
  [[nodiscard]] double steps_unseen() const {
    return fleet_.engine.admission_steps * std::clamp(running_ / ranks() - 1, 0.0, 1.0);
  }

  /// Of those, the ones in which the others decode. Prefill-first's passes are iterations too.
  [[nodiscard]] double steps_unseen_in(const Service& service) const {
    constexpr double while_unseen = 0.8;
    const double paused = 1 - model_.decoding_beside(1 + service.fellows);
    const double each = std::max(1 / (1 + service.fellows), ranks() * burst_steps_ / running_);
    return steps_unseen() / (1 + while_unseen * paused * service.density * each);
  }

  [[nodiscard]] Opening opening_burst() const {
    Opening opening{model_.serve(
        {.others = running_ - 1, .phases = 0, .begun = std::max(0.0, 1 - 1 / burst_steps_) / 2})};
    const Service& service = opening.service;
    const double behind = std::max(0.0, running_ - 1 - service.fellows);
    opening.burst = behind * service.prefill / (1 + service.fellows);
    opening.stall = behind * service.extra;
    if (admitted_ > running_)
      opening.rework = ranks() * model_.occupancy().tokens_lost(admitted_ / ranks()) /
                       model_.mean_prompt().tokens * service.extra / waves_;
    return opening;
  }

  [[nodiscard]] Service steady_service() const {
    OtherRequests crowd{.others = running_ - 1, .phases = phases_after(typical_answers())};
    if (is_full()) crowd.rework = model_.rework();
    Service prompt = model_.serve(crowd);
    if (is_full() || running_ <= 1) return prompt;
    // A request misses the iterations that start during its delay, and queues for the budget.
    const Seconds iteration = prompt.step.time + prompt.density * prompt.extra;
    const double each = burst_steps_ / running_;
    const double use = std::min(prompt.density * each, 1 - 1 / (1 + std::sqrt(running_)));
    const double randomness = 1 - std::pow(burst_steps_ / crowd.phases, 2);
    const double queued = randomness * use / (2 * (1 - use)) * each;
    const double missed = delay_ > 0 ? std::max(1.0, delay_ / iteration + 0.5) : 0;
    const double is_busy = std::clamp(crowd.others - prompt.fellows, 0.0, 1.0);
    crowd.away = is_busy * (missed + steps_unseen_in(prompt) + queued);
    return model_.serve(crowd);
  }

  /// Decode steps are short, so many answers of a wave end before its first prompt is back.
  [[nodiscard]] Convoy convoy_in(const Service& steady, const Service& opening) const {
    if (running_ <= 1 || lengths_.steps() == 0) return {};
    if (!model_.is_chunked()) return paused_convoy(steady, opening);
    return is_full() ? Convoy{} : chunked_convoy(steady);
  }

  /// Those stay ahead of the rest as long as answers end as fast as prompts do. But a head that is
  /// seen at once, by an idle rank, draws away from those that are not.
  [[nodiscard]] Convoy chunked_convoy(const Service& steady) const {
    const Seconds step = steady.step.time;
    constexpr double head = 0.65;
    const double drawn_away = head * std::min(1.0, steps_unseen());
    const double missed = delay_ / step + 0.5 + steps_unseen();
    const double behind = std::max(0.0, burst_steps_ - 1 - drawn_away);
    const double reach = std::min(missed, behind);
    const double phases = phases_after(typical_answers());
    const double use = burst_steps_ / phases;
    return {
        .share = missed * use * use / (missed * use + 2 * phases * (1 - use)),
        .least = delay_ + std::clamp(burst_steps_ - 1, 0.0, 1.0) * (0.5 + steps_unseen()) * step,
        .longer = reach * running_ / burst_steps_ * steady.extra,
        .growing = reach > 0 ? reach / behind : 1};
  }

  /// Prefill-first takes all that have come back before it decodes again. They begin their answers
  /// at one step, which undoes their scatter.
  [[nodiscard]] Convoy paused_convoy(const Service& steady, const Service& opening) const {
    const Seconds step = steady.step.time;
    constexpr double either_side = 1.5;
    constexpr double of_unseen = 0.3;
    const double window =
        either_side * (1 + (is_full() ? 0 : delay_ / step + of_unseen * steps_unseen()));
    const auto caught = [&](double answers) {
      return window / std::hypot(window, scatter_after(lengths_, answers));
    };
    const bool is_dealt_anew = fleet_.router == Router::round_robin && fleet_.replicas > 1;
    const double share = caught(std::lerp(typical_answers(), 1.0, is_dealt_anew ? 0 : caught(1)));
    const double fellows = std::min(share * (running_ - 1), opening.fellows);
    const Seconds sharing =
        std::max(0.0, opening.prefill - steady.prefill) * fellows / std::max(1.0, opening.fellows);
    const Seconds unseen = std::min(steps_unseen(), scatter_after(lengths_, 1) / 2) * step;
    return {.share = share,
            .least = (is_full() ? 0 : delay_ + unseen) + sharing,
            .longer = std::max(0.0, share * running_ - running_ / burst_steps_) * steady.extra};
  }

  /// Those that the first wave loses have their wait after their first token, and not before.
  /// Returns that, for the mean request.
  Seconds add_first_requests(Mixture& ttft, const Opening& opening, Seconds cycle) const {
    const Service& service = opening.service;
    for (std::size_t i = 0; i < service.prefills.size(); ++i)
      ttft.add_even(model_.prompts()[i].share * admitted_ / requests_, delay_ + service.prefills[i],
                    opening.burst * admitted_ / running_);
    if (!is_full()) return 0;
    const WaitingLine line{running_, opening.burst, cycle + opening.rework,
                           width_of(cycle, opening.burst, clients_ / running_ / 2)};
    line.add_waits(ttft, admitted_, clients_, 1 / requests_, delay_ + service.prefill);
    Mixture preempted;
    line.add_waits(preempted, running_, admitted_, 1 / requests_, -line.burst / 2);
    return std::max(0.0, preempted.mean());
  }

  /// By Little's law, the clients that have no place are on their way, in line, or preempted.
  /// Returns the mean request's wait as one of the last.
  Seconds add_requests_in_line(Mixture& ttft, Seconds once_placed, Seconds cycle,
                               Seconds burst) const {
    const double excess = std::max(0.0, clients_ - running_ - delay_ / cycle * running_);
    const double apart =
        std::max(0.0, 1 - phases_after(typical_answers()) / std::max(1.0, lengths_.steps()));
    const double lost = apart * (admitted_ - running_) * running_ / admitted_ + model_.preempted();
    const double preempted = lost > 0 ? excess * lost / std::hypot(excess, lost) : 0;
    add_wait_for_place(ttft, returning(), delay_ + once_placed,
                       std::max(0.0, excess - preempted) / ranks(), running_ / ranks(), cycle,
                       width_of(cycle, burst, typical_answers()));
    return returning() * preempted / running_ * cycle;
  }

  /// Most meet no other prompt, and wait only for the steps under way.
  void add_later_requests(Mixture& ttft, const Service& steady, const Convoy& convoy) const {
    const double share = returning();
    const Seconds wait = std::max(delay_, steady.wait);
    const Seconds for_prompts = std::min(wait - delay_, steady.ahead * steady.extra);
    const double meets = -std::expm1(-steady.ahead / (1 + steady.fellows));
    const Seconds steps = wait - delay_ - for_prompts;
    const Seconds swing =
        std::min(steps, std::hypot(1, model_.unseen_spread()) * steady.step.time / 2);
    for (std::size_t i = 0; i < steady.prefills.size(); ++i) {
      const double kind = share * (1 - convoy.share) * model_.prompts()[i].share;
      const Seconds quiet = delay_ + steps + steady.prefills[i];
      ttft.add_even(kind * (1 - meets), quiet - swing, 2 * swing);
      if (meets > 0)
        ttft.add_tailed(kind * meets, quiet + for_prompts / meets / 2, for_prompts / meets / 2);
    }
    const Seconds head = convoy.least + steady.prefill;
    ttft.add_even(share * convoy.share * convoy.growing, head, convoy.longer);
    ttft.add_even(share * convoy.share * (1 - convoy.growing), head + convoy.longer, 0);
  }

  [[nodiscard]] Stalls stalls_in(const Service& steady, const Convoy& convoy, Seconds burst,
                                 Seconds preempted) const {
    const double later = 1 - 1 / waves_;
    const double on_their_way = is_full() ? 0 : steady.density * delay_ / steady.step.time;
    return {.prompts = later * (1 - convoy.share) * (running_ - 1),
            .fellows = steady.fellows,
            .run = std::min(running_ - 1, on_their_way) / (1 + steady.fellows) / 2,
            .burst_chance = 1 / waves_ + later * convoy.share,
            .burst = burst,
            .preemptions = is_full() ? later * model_.preemptions() : 0,
            .preempted = preempted};
  }

  /// The opening burst weighs more on short answers, unless they end before it does.
  void set_tpot(LoopResult& result, const Service& steady, const Opening& opening, Seconds decode,
                Seconds interrupted) const {
    const double steps = lengths_.steps();
    const Seconds by_burst = opening.stall / (2 * waves_);
    const double weight =
        std::min(lengths_.mean_inverse_steps, model_.is_chunked() ? 2 / burst_steps_ : 1);
    result.tpot = decode / steps + by_burst * std::max(0.0, weight - 1 / steps);
    const double uneven =
        steady.extra > 0 ? (interrupted + by_burst) * steady.extra_squared / steady.extra / running_
                         : 0;
    result.tpot_deviation = lengths_.mean_inverse_steps *
                            std::sqrt(uneven + opening.stall * opening.stall / (3 * waves_) +
                                      std::pow(result.stalls.preempted, 2));
  }

  const ServiceModel& model_;
  const Lengths& lengths_;
  const Fleet& fleet_;
  Seconds delay_;
  /// Those in use; and for each, its clients, its requests, those in its batches, and those that it
  /// admits at the start.
  double replicas_, clients_, requests_, running_, admitted_;
  double waves_;
  /// The iterations that one wave's prompts fill.
  double burst_steps_;
};

}  // namespace

LoopResult closed_loop(const LoopInputs& inputs) { return ClosedLoop(inputs).solve(); }

}  // namespace isopleth::serving
