#include "models/serving/analytic/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/serving/analytic/prompt_queue.hpp"

namespace isopleth::serving {
namespace {

/// The least time for which `holds`, searched from `guess`.
template <class Predicate>
Seconds least_time(const Predicate& holds, Seconds guess) {
  constexpr int halvings = 12;
  constexpr int most_doublings = 60;
  Seconds low = 0;
  Seconds high = guess;
  for (int i = 0; i < most_doublings && !holds(high); ++i) {
    low = high;
    high *= 2;
  }
  for (int i = 0; i < halvings; ++i) {
    const Seconds middle = (low + high) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace

Gaps::Gaps(const ServiceModel& model, const Step& step, const Stalls& stalls)
    : steps_(model.lengths().steps()) {
  const Lengths& lengths = model.lengths();
  // Contexts grow, and do so together where answers are of one length.
  const double apart = std::min(1.0, 4 * lengths.output_deviation / steps_);
  const Seconds growth = step.batch.cache_reads *
                         std::max(0.0, 1 - lengths.input / lengths.context) /
                         std::pow(step.batch.decodes, apart / 2);
  const Seconds swing =
      std::min(step.time, std::hypot(growth, std::numbers::sqrt3 * stalls.wander));
  quiet_.lengths.add_even(1, step.time - swing, 2 * swing);
  quiet_.count = steps_;

  if (stalls.prompts > 0 || stalls.burst > 0) add_prompts(model, step, stalls);
  if (stalls.preempted > 0 && stalls.preemptions > 0) {
    preempted_.lengths.add_tailed(1, step.time, stalls.preempted / stalls.preemptions);
    preempted_.count = stalls.preemptions;
  }
}

/// With chunked prefill, each iteration with prompts is a gap, and the token budget bounds it.
/// Prefill-first makes one gap of all the passes that follow each other on a rank.
void Gaps::add_prompts(const ServiceModel& model, const Step& step, const Stalls& stalls) {
  const PromptQueue queue(model, step);
  const bool is_chunked = model.is_chunked();
  const bool pauses_all = !is_chunked && model.fleet().ranks == 1;
  const double room = model.room(step.batch.decodes - 1);
  const double run = pauses_all ? stalls.run : 0;
  const double fellows = (1 + stalls.fellows) * (1 + run) - 1;
  const double shared = -std::expm1(-fellows);
  const Seconds pass = queue.pass_of(1 + stalls.fellows);
  const Seconds added =
      shared > 0
          ? (queue.pass_of(1 + stalls.fellows / shared) - queue.pass_of(1)) + run * pass / shared
          : 0;
  const double tailed = std::max(std::min(0.5, fellows), run / (1 + run));

  const double chunks = pauses_all ? 1 : queue.chunks();
  for (std::size_t i = 0; i < queue.alone().size(); ++i) {
    const PromptKind& prompt = model.prompts()[i];
    const double full_chunks = pauses_all ? 1 : std::max(1.0, prompt.tokens / room);
    const double share = prompt.share * (pauses_all ? 1 : std::ceil(full_chunks)) / chunks;
    const Seconds alone = queue.alone()[i] / full_chunks + (is_chunked ? 0 : step.time);
    prompts_.lengths.add_even(share * (1 - shared), alone, 0);
    prompts_.lengths.add_tailed(share * shared, alone + added * (1 - tailed), added * tailed);
  }
  prompts_.count = std::min(steps_, stalls.prompts * chunks / (1 + fellows));

  const Seconds full = queue.full_iteration();
  burst_.chance = stalls.burst_chance * stalls.burst / (stalls.burst + full);
  if (is_chunked) {
    prompts_.longest = full;
    burst_.lengths.add_even(1, std::min(full, stalls.burst + step.time), 0);
    burst_.count = std::min(steps_, (stalls.burst / full + 1) / 2);
  } else {
    burst_.lengths.add_even(1, step.time + std::min(full, stalls.burst),
                            std::max(0.0, stalls.burst - full));
    burst_.count = 1;
  }
}

Seconds Gaps::percentile(double share) const {
  const auto is_enough = [&](Seconds limit) {
    double beyond = 0;
    double quiet = steps_;
    for (const Cause* cause : {&prompts_, &burst_, &preempted_}) {
      beyond += cause->chance * cause->count * cause->share_beyond(limit);
      quiet -= cause->chance * cause->count;
    }
    return beyond + std::max(0.0, quiet) * quiet_.share_beyond(limit) <= (1 - share) * steps_;
  };
  return least_time(is_enough, quiet_.lengths.mean());
}

/// Prompts and preemptions come at random, so the chance of meeting no long one is Poisson's.
double Gaps::share_within(Seconds limit) const {
  if (limit == unbounded) return 1;
  const double sweep = std::min(1.0, 2 * quiet_.share_beyond(limit));
  return (1 - sweep) * (1 - burst_.chance * burst_.share_beyond(limit)) *
         std::exp(-prompts_.count * prompts_.share_beyond(limit) -
                  preempted_.count * preempted_.share_beyond(limit));
}

Seconds Gaps::percentile_of_longest(double share) const {
  return least_time([&](Seconds limit) { return share_within(limit) >= share; },
                    quiet_.lengths.mean());
}

}  // namespace isopleth::serving
