#include "models/serving/analytic/occupancy.hpp"

#include <algorithm>
#include <cmath>

#include "models/serving/analytic/roots.hpp"

namespace isopleth::serving {
namespace {

/// How many of `kinds` turn up in this many draws.
double distinct(double kinds, double draws) {
  return std::min(draws, kinds * (1 - std::pow(1 - 1 / kinds, draws)));
}

Bytes mean_sequence(const Fleet& fleet, const Lengths& lengths) {
  const double unfilled = real(fleet.engine.block_tokens - 1) / 2;
  const MemoryBudget& memory = fleet.memory;
  return memory.kept * lengths.context + memory.kept_in_window.total(lengths.kept) +
         memory.per_token() * unfilled + memory.state;
}

/// A cache-aware router gives each rank prefixes of its own. But clients that start on cold caches
/// are dealt out blindly, and the copies that they make last.
double prefixes_of_a_rank(const Fleet& fleet, const Load& load) {
  const double prefixes = real(load.pattern.prefixes);
  if (fleet.router != Router::cache_aware) return prefixes;
  const double ranks = real(fleet.all_ranks());
  const double blind = load.pattern.warm_cache ? 0 : real(load.clients);
  return std::max(
      1.0, distinct(prefixes, blind / ranks) + (prefixes - distinct(prefixes, blind)) / ranks);
}

}  // namespace

Occupancy::Occupancy(const Fleet& fleet, const Lengths& lengths, const Reuse& reuse)
    : fleet_(fleet),
      lengths_(lengths),
      prefixes_(reuse.prefixes),
      shared_(fleet.memory.kept * std::min(reuse.prefix_tokens, lengths.input - 1)),
      own_(mean_sequence(fleet, lengths) - shared_) {}

double Occupancy::distinct_prefixes(double requests) const {
  return shared_ > 0 ? distinct(prefixes_, requests) : 0;
}

Bytes Occupancy::held_by(double requests) const {
  return requests * own_ + distinct_prefixes(requests) * shared_;
}

double Occupancy::fitting(Bytes each) const {
  const Bytes cache = fleet_.memory.cache;
  const auto lack = [&](double requests) {
    return requests * each + distinct_prefixes(requests) * shared_ - cache;
  };
  const double fit = shared_ > 0
                         ? root_between(lack, {0, -cache}, {cache / each, lack(cache / each)})
                         : cache / each;
  // What is left over is too small for another: half of one on average, where lengths vary.
  return std::max(1.0, lengths_.input_deviation > 0 ? fit - 0.5 : std::floor(fit));
}

/// What the running requests have yet to generate is spread evenly from nothing to a whole answer.
double Occupancy::places() const {
  const double answer = 2 * std::max(0.0, lengths_.context - lengths_.input);
  const double reserve = std::min(answer, real(fleet_.engine.output_reserve));
  const double reserved = reserve > 0 ? reserve * (1 - reserve / (2 * answer)) : 0;
  if (reserved == 0) return fitting(own_);
  const Count context = std::llround(lengths_.context + reserved);
  return fitting(
      std::max(own_, fleet_.memory.paged(context, fleet_.engine.block_tokens) - shared_));
}

double Occupancy::places_at_first() const {
  const double reserve = std::min(lengths_.output - 1, real(fleet_.engine.output_reserve));
  const Bytes each =
      fleet_.memory.paged(std::llround(lengths_.input + reserve), fleet_.engine.block_tokens);
  return std::max(places(), fitting(std::max(1.0, each - shared_)));
}

double Occupancy::prefixes_kept(double requests) const {
  if (shared_ == 0) return prefixes_;
  const Bytes idle = std::max(0.0, fleet_.memory.cache - held_by(requests));
  const Bytes each = shared_ / fleet_.memory.kept * fleet_.memory.per_token();
  return std::min(prefixes_, distinct_prefixes(requests) + idle / each);
}

/// Che's approximation: a cache that evicts the least recently used holds a window of the past.
double Occupancy::requests_remembered(double requests, double unshared_tokens) const {
  const Bytes each = fleet_.memory.per_token() * unshared_tokens;
  const auto lack = [&](double ended) {
    return requests * own_ + ended * each + distinct_prefixes(requests + ended) * shared_ -
           fleet_.memory.cache;
  };
  if (each == 0) return unbounded;
  if (lack(0) >= 0) return requests;
  const double most = -lack(0) / each;
  return requests + root_between(lack, {0, lack(0)}, {most, lack(most)});
}

/// What a request grows by beyond the room that it was admitted with, as a share of that room.
double Occupancy::unreserved_growth() const {
  const double reserve = real(fleet_.engine.output_reserve);
  if (fleet_.memory.kept == 0) return 0;
  return std::max(0.0, lengths_.output - 1 - reserve) / (lengths_.input + reserve);
}

/// A request that takes the last room is preempted if the others outgrow what it left before one of
/// them ends. Where answers are much longer than prompts, that befalls it again and again.
double Occupancy::preemptions() const {
  const double growth = unreserved_growth();
  return growth > 0 ? -growth * std::expm1(-1 / growth) * std::max(1.0, growth / 4) : 0;
}

/// Answers end at random, so the free room wanders. New prompts fill each peak, and then wait.
double Occupancy::preempted() const {
  constexpr double share_of_a_swing = 0.15;
  return share_of_a_swing * unreserved_growth() * std::sqrt(places());
}

bool Occupancy::spares_the_preempted() const {
  return fleet_.engine.swaps_out || fleet_.engine.host.tokens >= lengths_.context;
}

/// With a prefix cache, it computes again only the blocks that the others took.
double Occupancy::rework() const {
  if (spares_the_preempted()) return 0;
  return preemptions() * (fleet_.engine.prefix_cache ? std::sqrt(std::min(1.0, preemptions())) : 1);
}

/// It loses a cache's worth each time its contexts grow by a factor of e. Those that go on are
/// preempted again.
double Occupancy::tokens_lost(double admitted) const {
  const double fit = places();
  if (admitted <= fit || spares_the_preempted() || preemptions() == 0) return 0;
  const double tokens = fit * (held_by(fit + 1) - held_by(fit)) / fleet_.memory.per_token();
  return tokens * std::log(admitted / fit) * (1 + admitted / fit) / 2;
}

/// A rank has a request's prefix if it has been sent it before, and has not had to evict it.
Reuse reuse_of_prefixes(const Scenario& scenario, const Lengths& lengths, double running) {
  const Fleet& fleet = scenario.prefilling();
  const Load& load = scenario.load;
  Reuse reuse{.prefix_tokens = real(load.pattern.prefix_tokens),
              .prefixes = prefixes_of_a_rank(fleet, load)};
  const bool leaves_ranks_idle = fleet.router != Router::round_robin && load.clients > 0;
  const Count ranks =
      leaves_ranks_idle ? std::min(load.clients, fleet.all_ranks()) : fleet.all_ranks();
  const double sent = std::max(1.0, real(load.pattern.requests) / real(ranks));

  const Occupancy occupancy(fleet, lengths, reuse);
  const double unshared = std::max(1.0, lengths.input - reuse.prefix_tokens) +
                          (scenario.handover ? 0 : lengths.output - 1);
  const double remembered = occupancy.requests_remembered(running, unshared);
  reuse.chance = distinct(reuse.prefixes, remembered) / reuse.prefixes;
  if (load.pattern.warm_cache) {
    // The prefixes that a run starts with last until its own blocks have pushed them out.
    const double early = load.is_endless() ? 0 : std::min(1.0, (running + remembered) / 2 / sent);
    const double at_first = occupancy.prefixes_kept(running) / reuse.prefixes;
    reuse.chance = std::lerp(reuse.chance, std::max(reuse.chance, at_first), early);
    return reuse;
  }
  const double filling = std::min(sent, remembered);
  reuse.chance =
      (filling - distinct(reuse.prefixes, filling) + (sent - filling) * reuse.chance) / sent;
  return reuse;
}

}  // namespace isopleth::serving
