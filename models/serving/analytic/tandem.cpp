// Prefill, the link and decode as three queues in a row, each fed at the rate that those before it
// let through. Clients spread over the three so that Little's law holds for each.
#include <algorithm>
#include <array>
#include <cmath>

#include "models/serving/analytic/loops.hpp"
#include "models/serving/analytic/prompt_queue.hpp"
#include "models/serving/analytic/roots.hpp"
#include "models/serving/analytic/waves.hpp"

namespace isopleth::serving {
namespace {

Bytes prompt_bytes(const Handover& handover, const Lengths& lengths) {
  Bytes bytes = 0;
  for (const Stratum& stratum : lengths.prompts)
    bytes += stratum.share * handover.size.sequence(stratum.tokens);
  return bytes;
}

double link_saturation(const Scenario& scenario, const Lengths& lengths) {
  return scenario.kv_bandwidth() / prompt_bytes(*scenario.handover, lengths) /
         lengths.decoding_share / (1 - lengths.rejected_share);
}

/// The links between the pools.
class Crossing {
 public:
  Crossing(const Scenario& scenario, const Lengths& lengths)
      : pieces_(scenario.handover->pieces),
        ranks_(real(scenario.handover->prefill.ranks)),
        saturation_(link_saturation(scenario, lengths)),
        idle_(prompt_bytes(*scenario.handover, lengths) / scenario.handover->slower()),
        unevenness_(std::pow(lengths.input_deviation / lengths.input, 2)) {}

  [[nodiscard]] double saturation() const { return saturation_; }
  /// Of the mean prompt's KV, over an idle link.
  [[nodiscard]] Seconds idle() const { return idle_; }

  /// Kingman's wait, were there no prefill before it.
  [[nodiscard]] Seconds queue(const PromptArrivals& arrivals) const {
    const double use = std::min(1.0, arrivals.rate / saturation_);
    return use / std::max(1 - use, arrivals.least_slack) * idle_ *
           (arrivals.variance + unevenness_) / 2;
  }

  /// Prompts that end together cross one after another. Beyond that, a request waits as it would at
  /// the slower of prefill and link alone, since the first spaces them out for the second.
  [[nodiscard]] Seconds time(Seconds queue, Seconds waited, Seconds prefill, double fellows) const {
    const Seconds whole =
        idle_ + std::max(fellows / ranks_ / 2 * idle_, queue - std::max(0.0, waited));
    return pieces_ > 1 ? std::max(idle_ / pieces_, whole - prefill) : whole;
  }

 private:
  double pieces_, ranks_, saturation_;
  Seconds idle_;
  double unevenness_;
};

LoopResult loop_at(const LoopInputs& leg, const Load& load) {
  Scenario scenario = leg.scenario;
  scenario.load = load;
  return one_pool({scenario, leg.summary, leg.model});
}

LoopResult at_rate(const LoopInputs& prefill, const LoopInputs& decode) {
  const Crossing link(decode.scenario, decode.model.lengths());
  const Seconds delay = prefill.scenario.front_end;
  Load load = decode.scenario.load;
  const double requests = real(load.pattern.requests);
  const LoopResult prompts = loop_at(prefill, load);
  load.rate = std::min(load.rate, saturation_rate(prefill.model));
  const Seconds queue = link.queue({load.rate, prefill.gap_variance, 1 / std::sqrt(requests)}) +
                        std::max(0.0, requests / link.saturation() - requests / load.rate) / 2;
  const Seconds crossed = link.time(queue, prompts.ttft.mean() - delay - prompts.prefill,
                                    prompts.prefill, prompts.fellows);
  load.rate = std::min(load.rate, link.saturation());
  LoopResult result = loop_at(decode, load);

  // The tail of the sum is that of its most uneven part.
  Mixture crossing;
  crossing.add_tailed(1, std::min(crossed, link.idle()), std::max(0.0, crossed - link.idle()));
  result.handover = crossed + result.ttft.mean();
  const Mixture uneven =
      std::ranges::max({prompts.ttft, crossing, result.ttft}, {}, &Mixture::deviation);
  result.ttft = {};
  result.ttft.add_all(1, uneven, prompts.ttft.mean() + result.handover - uneven.mean());
  if (!load.is_endless()) result.duration += delay + prompts.prefill + link.idle();
  return result;
}

/// The share of a server's capacity that is left, where clients would use `offered` of it. Those
/// that queue are not coming, and only those that have `scattered` can crowd together, so the queue
/// stays within the root of their number.
double slack_among(double scattered, double offered) {
  constexpr double relief = 3.5;
  constexpr double fewest = 2;
  const double idle = 1 - offered;
  return (idle + std::sqrt(idle * idle + 4 * relief * offered * offered / (fewest + scattered))) /
         2;
}

/// All clients start together, and leave prefill as a wave. It comes back as crowded as it left,
/// less what unequal answers have scattered it, so each wave has a queue of its own.
class TandemClients {
 public:
  TandemClients(const LoopInputs& prefill, const LoopInputs& decode)
      : prefill_(prefill.model),
        decode_(decode.model),
        lengths_(decode_.lengths()),
        prompts_(prefill_, prefill_.step(1)),
        link_(decode.scenario, lengths_),
        delay_(prefill.scenario.front_end),
        requests_(std::max(1.0, decode.requests())),
        clients_(std::min(real(decode.scenario.load.clients), requests_)),
        places_(decode_.places().count * real(decode_.fleet().replicas)),
        flowing_(std::min(clients_, places_)),
        inflow_(std::min(real(prefill_.fleet().replicas) / prompts_.each(),
                         link_.saturation() * (1 - lengths_.rejected_share))),
        together_(clients_together(clients_, prefill_.fleet().replicas)),
        opening_(prefill_.serve(
            {.others = std::min(together_, prefill_.places().count) - 1, .phases = 0})),
        first_crossing_(link_.time(0, 0, opening_.prefill, opening_.fellows)) {}

  [[nodiscard]] LoopResult solve() const {
    const double crowd = clients_together(clients_, decode_.fleet().replicas);
    const double most = std::min(crowd, decode_.places().count) - 1;
    const double others =
        least_fixed_point([&](double count) { return others_decoding(count, crowd); }, most);
    const bool is_full = clients_ > places_ && others >= most;
    const Service service =
        decode_.serve({.others = others, .rework = is_full ? decode_.rework() : 0});
    const Seconds decode = service.decode;
    const Returns returns = returns_after(decode);
    const double waves = requests_ / flowing_;
    const Ending ending = ending_of(decode_,
                                    {1 + others, flowing_ / std::min(crowd, 1 + most), waves,
                                     burst_of(flowing_) / service.step.time},
                                    service.step.time);

    // By Little's law, clients beyond what the slowest leg needs only wait.
    const Seconds life = returns.ttft + decode;
    const Seconds for_prefill = std::max(0.0, clients_ / inflow_ - life);
    const double unplaced = std::max(0.0, clients_ - places_ * (life + for_prefill) / decode);
    const Seconds cycle = life + for_prefill + unplaced / places_ * decode;
    const double decode_ranks = real(decode_.fleet().all_ranks());
    const double paused = is_full ? std::min(unplaced, decode_.preempted()) : 0;

    LoopResult result{.step = service.step,
                      .prefill = opening_.prefill,
                      .life = decode,
                      .steady_duration = requests_ / clients_ * cycle,
                      .running = clients_ / cycle * decode,
                      .limit = is_full ? decode_.places().limit : Limit::none};
    const double returning = 1 - clients_ / requests_;
    const Seconds first_unplaced = add_first_requests(result.ttft, decode);
    if (unplaced > 0) {
      add_wait_for_place(result.ttft, returning, returns.ttft + for_prefill,
                         (unplaced - paused) / decode_ranks, places_ / decode_ranks, decode,
                         width_after(waves / 2, decode));
    } else {
      add_returns(result.ttft, returning, returns, for_prefill);
    }
    const bool link_binds = inflow_ < real(prefill_.fleet().replicas) / prompts_.each();
    result.handover = first_unplaced + (1 - returning) * first_crossing_ +
                      returning * (returns.crossing + (unplaced - paused) / places_ * decode +
                                   (link_binds ? for_prefill : 0));
    result.stalls = {.preemptions = is_full ? (1 - 1 / waves) * decode_.preemptions() : 0,
                     .preempted = returning * paused / places_ * decode};
    const Seconds thinning = clients_ / inflow_ < life || is_full ? ending.thinning : 0;
    result.tpot = (decode - thinning + result.stalls.preempted) / lengths_.steps();
    result.tpot_deviation = result.stalls.preempted / lengths_.steps();

    result.duration =
        duration_of(result.ttft.mean(), decode - ending.thinning, ending.tail, others);
    return result;
  }

 private:
  static constexpr std::size_t classes = 3;

  /// Requests that follow an answer, in equal classes from the earliest waves to the last.
  struct Returns {
    std::array<PromptFlow, classes> flows{};
    std::array<Seconds, classes> crossings{};
    /// The share that comes back exactly as it left, and so meets no queue.
    double unscattered = 0;
    Seconds ttft = 0, crossing = 0;
  };

  /// Of the first requests to get through.
  [[nodiscard]] Seconds first_token() const { return delay_ + opening_.prefill + first_crossing_; }

  /// From the first of this many that start together leaving prefill until the last does.
  [[nodiscard]] Seconds burst_of(double requests) const {
    const double replicas = real(prefill_.fleet().replicas);
    const double links = real(prefill_.fleet().all_ranks());
    return std::max({0.0,
                     (requests - replicas * (1 + opening_.fellows)) / replicas * prompts_.each(),
                     (requests - links) / link_.saturation() / (1 - lengths_.rejected_share)});
  }

  /// Whichever takes longest: each client's requests in a row, each place's, or all prompts.
  [[nodiscard]] Seconds duration_of(Seconds ttft, Seconds answer, Seconds tail,
                                    double others) const {
    const Seconds by_clients = requests_ / clients_ * (ttft + answer);
    const Seconds by_places =
        first_token() + burst_of(flowing_) / 2 + requests_ / flowing_ * answer;
    const Seconds by_prefill =
        first_token() + burst_of(requests_) + last_answer(decode_, inflow_, others / 2);
    return std::max(std::max(by_clients, by_places) + tail, by_prefill);
  }

  [[nodiscard]] Seconds scatter_in_time(double answers, Seconds decode) const {
    return scatter_after(lengths_, answers) / lengths_.steps() * decode;
  }
  [[nodiscard]] Seconds width_after(double answers, Seconds decode) const {
    return std::hypot(flowing_ / inflow_, scatter_in_time(answers, decode));
  }

  [[nodiscard]] Returns returns_after(Seconds decode) const {
    const double replicas = real(prefill_.fleet().replicas);
    const double answers = std::max(1.0, requests_ / flowing_ - 1);
    const Seconds first = first_token();
    const Seconds round = decode + (clients_ > places_ ? 0 : first);
    const Seconds step = decode / lengths_.steps();
    Returns returns{.unscattered = step / std::hypot(step, scatter_in_time(1, decode))};
    for (std::size_t i = 0; i < classes; ++i) {
      const double done = 0.5 + answers * (static_cast<double>(i) + 0.5) / classes;
      // A wave that is as wide as a round has run into the next.
      const Seconds width = std::hypot(width_after(done, decode), opening_.prefill);
      const Seconds spread = width / std::pow(1 + std::pow(width / round, 8), 1.0 / 8);
      const double offered = std::min(1.0, (flowing_ - 1) / spread / inflow_);
      const double slack =
          slack_among(offered * inflow_ * std::min(scatter_in_time(done, decode), round), offered);
      const double rate = std::max(0.0, 1 - slack) * inflow_;
      const PromptFlow& flow = returns.flows.at(i) =
          prompts_.flow({.rate = rate / replicas,
                         .variance = variance_behind_router(prefill_, 1),

                         .most = together_});
      returns.crossings.at(i) = link_.time(link_.queue({rate, 1, slack}), flow.total - flow.prefill,
                                           flow.prefill, flow.together - 1);
      returns.crossing += returns.crossings.at(i) / classes;
      returns.ttft += (delay_ + flow.total + returns.crossings.at(i)) / classes;
    }
    returns.ttft = std::lerp(returns.ttft, first, returns.unscattered);
    returns.crossing = std::lerp(returns.crossing, first_crossing_, returns.unscattered);
    return returns;
  }

  /// That a request decodes beside, if its batch is taken to have this many.
  [[nodiscard]] double others_decoding(double others, double crowd) const {
    const double replicas = real(decode_.fleet().replicas);
    const Seconds decode = decode_.serve({.others = others}).decode;
    const double let_through =
        std::min(crowd - 1,
                 others_present(inflow_ / replicas, decode, std::max(crowd, requests_ / replicas)));
    if (requests_ <= clients_) return let_through;
    const double in_turn = (crowd - 1) * decode / (decode + returns_after(decode).ttft);
    return std::lerp(std::min(let_through, in_turn), let_through, clients_ / requests_);
  }

  /// Returns the mean request's part of their wait for a place.
  Seconds add_first_requests(Mixture& ttft, Seconds decode) const {
    const Seconds least = delay_ + first_crossing_;
    // Where prefill is the slower, places are free again before it gets to them.
    const double unhindered = places_ / inflow_ < decode ? flowing_ : clients_;
    const Seconds burst = burst_of(unhindered);
    for (std::size_t i = 0; i < opening_.prefills.size(); ++i)
      ttft.add_even(prefill_.prompts()[i].share * unhindered / requests_,
                    least + opening_.prefills[i], burst);
    if (unhindered == clients_) return 0;
    const WaitingLine line{places_, burst, decode,
                           std::min(decode, width_after(clients_ / places_ / 2, decode))};
    Mixture waits;
    line.add_waits(waits, places_, clients_, 1 / requests_, 0);
    ttft.add_all(1, waits, least + opening_.prefill);
    return std::max(
        0.0, waits.mean() - (clients_ - places_) / requests_ * (burst + burst_of(clients_)) / 2);
  }

  void add_returns(Mixture& ttft, double share, const Returns& returns, Seconds later) const {
    ttft.add_even(share * returns.unscattered, first_token() + later, 0);
    for (std::size_t i = 0; i < classes; ++i)
      prompts_.add_latencies(ttft, returns.flows.at(i), share * (1 - returns.unscattered) / classes,
                             delay_ + returns.crossings.at(i) + later);
  }

  const ServiceModel& prefill_;
  const ServiceModel& decode_;
  const Lengths& lengths_;
  PromptQueue prompts_;
  Crossing link_;
  Seconds delay_;
  /// Of the whole fleet. `flowing_` clients have a place, and `inflow_` a second can reach one.
  double requests_, clients_, places_, flowing_, inflow_;
  /// The clients that start on one prefill replica, and how the first of them are served.
  double together_;
  Service opening_;
  Seconds first_crossing_;
};

}  // namespace

Saturation tandem_saturation(const LoopInputs& prefill, const LoopInputs& decode,
                             double (*rate_of)(const ServiceModel&)) {
  const Lengths& lengths = decode.model.lengths();
  if (lengths.steps() == 0) return {.prefill = rate_of(prefill.model)};
  return {.prefill = rate_of(prefill.model),
          .link = link_saturation(decode.scenario, lengths),
          .decode = rate_of(decode.model)};
}

LoopResult tandem(const LoopInputs& prefill, const LoopInputs& decode) {
  if (decode.model.lengths().steps() == 0) return one_pool(prefill);
  return decode.scenario.load.clients > 0 ? TandemClients(prefill, decode).solve()
                                          : at_rate(prefill, decode);
}

}  // namespace isopleth::serving
