#include "models/serving/analytic/service.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/core/normal.hpp"

namespace isopleth::serving {
namespace {

double at_least_one(double chance, double tries) {
  return tries == 1 ? chance : -std::expm1(tries * std::log1p(-chance));
}

double slowest_of(double ranks) { return ranks > 1 ? expected_slowest(ranks) : 0; }

/// Each stratum with its prefix found, and without.
std::vector<PromptKind> prompts_of(const IterationCost& cost, const Lengths& lengths,
                                   const Reuse& reuse) {
  std::vector<PromptKind> prompts;
  prompts.reserve(2 * lengths.prompts.size());
  for (const Stratum& stratum : lengths.prompts) {
    const double found = stratum.tokens >= reuse.prefix_tokens ? reuse.chance : 0;
    const double cached = std::min(reuse.prefix_tokens, stratum.tokens - 1);
    if (found > 0)
      prompts.push_back({stratum.share * found, stratum.tokens - cached,
                         cost.prompt_attention(cached, stratum.root_mean_square - cached)});
    if (found < 1)
      prompts.push_back({stratum.share * (1 - found), (1 - reuse.share) * stratum.tokens,
                         (1 - reuse.share) * cost.prompt_attention(0, stratum.root_mean_square)});
  }
  return prompts;
}

}  // namespace

/// How prompts come together in iterations.
struct ServiceModel::Sharing {
  double room;
  /// In an iteration with prompt tokens: the ranks that have any, and on each those of other
  /// prompts.
  double ranks;
  double fellow_tokens;
  /// The other prompts that share one's iterations.
  double fellows;
  /// On the rank that has most, where chance deals them out.
  double most = 1;
};

ServiceModel::ServiceModel(const Fleet& fleet, const Lengths& lengths, const Reuse& reuse)
    : fleet_(fleet),
      lengths_(lengths),
      occupancy_(fleet, lengths, reuse),
      ranks_(real(fleet.ranks)),
      is_chunked_(fleet.engine.scheduler == Scheduler::chunked_prefill),
      is_brought_(reuse.share == 1),
      prompts_(prompts_of(*fleet.cost, lengths, reuse)),
      slowest_rank_(slowest_of(ranks_)) {
  double squares = 0;
  for (const PromptKind& prompt : prompts_) {
    mean_prompt_.tokens += prompt.share * prompt.tokens;
    mean_prompt_.attention += prompt.share * prompt.attention;
    longest_prompt_ = std::max(longest_prompt_, prompt.tokens);
  }
  for (const PromptKind& prompt : prompts_)
    squares += prompt.share * std::pow(prompt.tokens - mean_prompt_.tokens, 2);
  prompt_deviation_ = std::sqrt(squares);
  places_ = find_places();
}

double ServiceModel::straggle(double ranks, double prompts) const {
  return std::min(slowest_of(ranks) * prompt_deviation_ * std::sqrt(prompts),
                  prompts * (longest_prompt_ - mean_prompt_.tokens));
}

/// The greatest of Poisson counts, by Cornish and Fisher's expansion.
double ServiceModel::most_by_chance(double prompts) const {
  if (ranks_ == 1) return prompts;
  const double mean = prompts / ranks_;
  return std::clamp(
      mean + slowest_rank_ * std::sqrt(mean) + (slowest_rank_ * slowest_rank_ - 1) / 6, 1.0,
      std::max(1.0, prompts));
}

Step ServiceModel::step(double on_replica) const {
  // A router evens the counts out to within one, but not the contexts.
  const double mean = on_replica / ranks_;
  const double busiest = ranks_ == 1 ? mean
                                     : std::min(real(fleet_.engine.max_sequences),
                                                mean <= 1 ? 1 : mean + (1 - 1 / mean) / 2);
  const double keys = busiest * lengths_.context + slowest_of(std::min(on_replica, ranks_)) *
                                                       lengths_.context_deviation *
                                                       std::sqrt(busiest);
  InWindows limited_keys = lengths_.attended;
  for (double& tokens : limited_keys) tokens *= busiest;
  const Batch batch{.decodes = busiest,
                    .all_tokens = on_replica,
                    .cache_reads = fleet_.cost->cache_reads(busiest, keys, limited_keys)};
  return {batch, fleet_.cost->time(batch)};
}

double ServiceModel::room(double decodes) const {
  const Engine& engine = fleet_.engine;
  const double taken =
      is_chunked_ && lengths_.steps() > 0 ? decodes * real(fleet_.cost->decode_tokens()) : 0;
  // A prompt that is not to be cut goes in whatever the decodes take.
  return std::max(engine.max_tokens - taken,
                  engine.whole_prompts ? std::min(engine.max_tokens, longest_prompt_) : 1);
}

double ServiceModel::filled(double room) const {
  const double tokens = mean_prompt_.tokens;
  if (!fleet_.engine.whole_prompts || tokens >= room || is_brought_) return room;
  // Of the nearest whole number of prompts, the last may fit or not.
  constexpr double blurred = 0.4;
  const double fit = room / tokens;
  const double blur = std::min(blurred, prompt_deviation_ / tokens * std::sqrt(fit));
  const double whole =
      blur > 0 ? std::round(fit) - normal_below((std::round(fit) - fit) / blur) : std::floor(fit);
  return std::max(1.0, whole) * tokens;
}

/// Prefill-first pauses only the ranks that have a prompt.
double ServiceModel::decoding_beside(double ranks) const {
  return is_chunked_ ? 1 : std::max(0.0, 1 - ranks / ranks_);
}

Seconds ServiceModel::iteration(const Step& step, const PromptWork& work) const {
  const double beside = decoding_beside(work.ranks) * (1 - 1 / step.batch.all_tokens);
  return fleet_.cost->time({.decodes = beside * step.batch.decodes,
                            .prompts = work.prompts,
                            .prompt_tokens = work.tokens,
                            .all_tokens = beside * step.batch.all_tokens + work.all_tokens,
                            .cache_reads = beside * step.batch.cache_reads,
                            .prompt_attention = work.attention});
}

double ServiceModel::unseen_spread() const {
  const double part = fleet_.engine.admission_steps - std::floor(fleet_.engine.admission_steps);
  return std::sqrt(12 * part * (1 - part));
}

/// Each has one once a coupon collector would be done. A rank with nothing to decode ends the wait.
/// Prompts that a rank's budget leaves over wait for later iterations, as at a single server,
/// though its few requests keep that queue short.
Holding ServiceModel::holding(double running, double density) const {
  if (fleet_.engine.balance_steps == 0 || running <= ranks_ || lengths_.steps() == 0) return {};
  constexpr double queue_bound = 0.3;
  const double on_a_rank = running / ranks_;
  const double fit = ranks_ * std::max(1.0, filled(room(on_a_rank)) / mean_prompt_.tokens);
  const double collected = ranks_ * (std::log(ranks_) + std::numbers::egamma);
  const double longest = std::min(real(fleet_.engine.balance_steps), collected / density);
  const double period = std::min(longest, fit / density);
  const double use = density * period / fit;
  const double left_over =
      ranks_ / fit * use / std::hypot(2 * (1 - use), 1 / (queue_bound * std::sqrt(on_a_rank)));
  const double holds = std::min(1.0, on_a_rank - 1);
  const double gathering = holds * std::max(0.0, period - 1);
  return {gathering, gathering / 2 + holds * left_over * period};
}

/// Each request's prompt falls on one of the phases at random, until every iteration is full.
ServiceModel::Sharing ServiceModel::share_iterations(double requests, double phases, double tokens,
                                                     double chunks, double room) const {
  const double ranks = std::min(requests, ranks_);
  const double on_a_rank = requests / ranks;
  const double fill = filled(room);
  const double full = on_a_rank / phases * tokens / fill;
  if (full >= 1)
    return {room, ranks, fill < room ? std::max(0.0, fill - tokens) : room,
            std::max(0.0, ranks * chunks * fill / tokens - 1)};
  const double chance = std::clamp((chunks / phases - full / on_a_rank) / (1 - full), 0.0, 1.0);
  const double share = full + (1 - full) * at_least_one(chance, on_a_rank);
  const double any = at_least_one(share, ranks);
  return {room, ranks * share / any,
          tokens * std::max(0.0, on_a_rank / phases / share - 1 / chunks),
          std::max(0.0, requests / phases * chunks / any - 1)};
}

void ServiceModel::price_prefills(Service& service, const Sharing& sharing, double scale) const {
  const PromptKind& mean = mean_prompt_;
  const double on_a_rank = 1 + std::min(sharing.room, sharing.fellow_tokens) / mean.tokens;
  // Ranks wait for the one with the most tokens.
  const double most =
      std::max(on_a_rank, std::min(sharing.most, filled(sharing.room) / mean.tokens));
  const double slowest =
      (most + straggle(sharing.ranks * std::pow(on_a_rank / most, 2), most) / mean.tokens) /
      on_a_rank;
  const Seconds step = decoding_beside(sharing.ranks) * service.step.time;

  service.prefills.reserve(prompts_.size());
  for (const PromptKind& prompt : prompts_) {
    const double chunks = std::ceil(scale * prompt.tokens / sharing.room);
    const double own = scale * prompt.tokens / chunks;
    const double tokens = std::min(sharing.room, own + sharing.fellow_tokens);
    const double busiest = std::min(sharing.room, tokens * slowest);
    const Seconds time = iteration(
        service.step,
        {.ranks = sharing.ranks,
         .all_tokens = tokens * sharing.ranks,
         .prompts = 1 + (tokens - own) / mean.tokens,
         .tokens = busiest,
         .attention = deepest_chunk(sharing.ranks, chunks) * scale * prompt.attention / chunks +
                      (busiest - own) * mean.attention / mean.tokens});

    service.prefills.push_back(chunks * time + fleet_.cost->drain(own, time));
    service.prefill += prompt.share * service.prefills.back();
    const Seconds extra = chunks * std::max(0.0, time - step) / (1 + service.fellows);
    service.extra += prompt.share * extra;
    service.extra_squared += prompt.share * extra * extra;
  }
}

/// It lands in the middle of the others' step. Only those that are preempted interrupt it.
Service ServiceModel::serve_brought(const OtherRequests& crowd) const {
  Service service{.step = step(1 + crowd.others), .prefills = std::vector(prompts_.size(), 0.0)};
  if (crowd.rework > 0) {
    const double chunks = std::ceil(lengths_.input / room(service.step.batch.decodes));
    const double tokens = lengths_.input / chunks;
    const Seconds time = iteration(
        service.step, {.all_tokens = tokens,
                       .tokens = tokens,
                       .attention = fleet_.cost->prompt_attention(0, lengths_.input) / chunks});
    service.extra =
        crowd.rework * chunks * std::max(0.0, time - decoding_beside(1) * service.step.time);
  }
  service.decode = (lengths_.steps() + std::min(1.0, crowd.others) / 2) * service.step.time +
                   crowd.others * service.extra;
  return service;
}

Service ServiceModel::serve(const OtherRequests& crowd) const {
  if (is_brought_) return serve_brought(crowd);
  const double scale = 1 + crowd.rework;
  const double tokens = scale * mean_prompt_.tokens;
  const double steps = lengths_.steps();
  const Holding held = crowd.phases > 0
                           ? holding(1 + crowd.others, crowd.others / std::min(crowd.phases, steps))
                           : Holding{};
  const double away = crowd.away + held.wait;
  const double life = steps + std::max(1.0, tokens / fleet_.engine.max_tokens) + away;

  Service service{.step = step(1 + crowd.begun * crowd.others * steps / life)};
  const double left = room(service.step.batch.decodes - 1);
  double chunks = 0;
  for (const PromptKind& prompt : prompts_)
    chunks += prompt.share * std::ceil(scale * prompt.tokens / left);

  const double phases = std::max(chunks, std::min(crowd.phases, life));
  Sharing sharing = share_iterations(
      crowd.others + 1, std::max(chunks, phases / (1 + held.gathering)), tokens, chunks, left);
  if (crowd.phases > 0 && steps > 0 && ranks_ > 1)
    sharing.most = std::lerp(1.0, most_by_chance(1 + sharing.fellows),
                             std::clamp((1 + crowd.others) / ranks_ - 1, 0.0, 1.0));
  service.fellows = sharing.fellows;
  service.density = crowd.others / phases;
  if (is_chunked_) service.density = std::min(service.density, ranks_ * filled(left) / tokens);
  price_prefills(service, sharing, scale);

  // Every other request has one prompt in this one's life: before its first token, or after.
  const double early =
      steps > 0
          ? std::min(crowd.others, std::max(service.fellows, service.density * (life - steps)))
          : crowd.others;
  service.ahead = std::max(0.0, early - service.fellows);
  service.wait = service.ahead * service.extra + away * service.step.time;
  service.decode = steps * service.step.time + (crowd.others - early) * service.extra;
  return service;
}

double ServiceModel::places_at_first() const {
  if (!is_cache_bound()) return places_.count;
  return ranks_ * std::min(occupancy_.places_at_first(), real(fleet_.engine.max_sequences));
}

BatchSlots ServiceModel::find_places() const {
  BatchSlots places{real(fleet_.engine.max_sequences), Limit::batch_size};
  if (const double fit = occupancy_.places(); fit < places.count)
    places = {fit, Limit::kv_capacity};
  if (is_chunked_ || lengths_.steps() == 0) {
    // The requests that full iterations keep going.
    const double budget = fleet_.engine.max_tokens;
    const double tokens = mean_prompt_.tokens;
    const double life = lengths_.steps() + std::max(1.0, tokens / budget);
    double carried =
        budget * life / (tokens + lengths_.steps() * real(fleet_.cost->decode_tokens()));
    if (fleet_.engine.whole_prompts && !is_brought_)
      carried = life * filled(room(lengths_.steps() > 0 ? carried : 0)) / tokens;
    if (carried < places.count) places = {std::max(1.0, carried), Limit::token_budget};
  }
  places.count *= ranks_;
  return places;
}

}  // namespace isopleth::serving
