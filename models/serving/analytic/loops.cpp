#include "models/serving/analytic/loops.hpp"

#include <algorithm>
#include <cmath>

#include "models/serving/analytic/prompt_queue.hpp"
#include "models/serving/analytic/waves.hpp"

namespace isopleth::serving {
namespace {

/// A backlog is admitted as a wave, whose prompts go on sharing iterations until unequal answers
/// part them.
Service serve_backlog(const ServiceModel& model, double rework) {
  constexpr double answers_in_a_backlog = 4;
  const double places = model.places().count;
  const double burst = places * model.mean_prompt().tokens /
                       (real(model.fleet().ranks) *
                        model.filled(model.room(places / real(model.fleet().ranks) - 1)));
  return model.serve(
      {.others = places - 1,
       .phases = std::hypot(burst, scatter_after(model.lengths(), answers_in_a_backlog)),
       .rework = rework});
}

double rate_with(const ServiceModel& model, double rework) {
  const Seconds each = model.lengths().steps() > 0
                           ? serve_backlog(model, rework).total() / model.places().count
                           : PromptQueue(model, model.step(1)).each();
  return real(model.fleet().replicas) / each / (1 - model.lengths().rejected_share);
}

}  // namespace

Service when_full(const ServiceModel& model) { return serve_backlog(model, model.rework()); }

double saturation_rate(const ServiceModel& model) { return rate_with(model, model.rework()); }

/// A batch that stays a few deviations short of the cache's size never starts to thrash.
double sustained_rate(const ServiceModel& model) {
  constexpr double deviations = 1.5;
  const double saturation = saturation_rate(model);
  if (model.rework() == 0) return saturation;
  return std::max(saturation,
                  rate_with(model, 0) * (1 - deviations / std::sqrt(model.places().count)));
}

bool is_routed_by_prefix(const ServiceModel& model) {
  return model.fleet().router == Router::cache_aware &&
         model.mean_prompt().tokens + 1 < model.lengths().input;
}

/// Dealing requests out in turn makes them regular. Going by load does less for that, since a
/// replica's load falls at random as answers end, and says nothing of the iteration under way on
/// its other ranks. Going by prefix does nothing.
double variance_behind_router(const ServiceModel& model, double gap_variance) {
  constexpr double beside_decodes = 0.25;
  constexpr double among_ranks = 0.4;
  const Fleet& fleet = model.fleet();
  double chance = 0;
  if (is_routed_by_prefix(model)) {
    chance = 1;
  } else if (fleet.router != Router::round_robin) {
    chance =
        model.lengths().steps() > 0 ? beside_decodes : among_ranks * (1 - 1 / real(fleet.ranks));
  }
  return std::lerp(chance, gap_variance, 1 / real(fleet.replicas));
}

double clients_together(double clients, Count replicas) {
  const double even = clients / real(replicas);
  const double extra = even - std::floor(even);
  return std::max(1.0, even + extra * (1 - extra) / even);
}

LoopResult one_pool(const LoopInputs& inputs) {
  const Load& load = inputs.scenario.load;
  if (load.clients > 0) return closed_loop(inputs);
  return load.pattern.is_replay() ? trace_loop(inputs) : open_loop(inputs);
}

}  // namespace isopleth::serving
