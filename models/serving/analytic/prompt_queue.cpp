#include "models/serving/analytic/prompt_queue.hpp"

#include <algorithm>
#include <cmath>

#include "models/serving/analytic/roots.hpp"

namespace isopleth::serving {
namespace {

/// The chance that none comes while `mean` are due: from Poisson's to that of a regular stream.
double none_of(double mean, double variance) {
  return std::lerp(std::max(0.0, 1 - mean), std::exp(-mean), std::min(1.0, variance));
}

}  // namespace

PromptQueue::PromptQueue(const ServiceModel& model, const Step& step) : model_(model), step_(step) {
  const Fleet& fleet = model.fleet();
  const double ranks = real(fleet.ranks);
  const double room = model.room(step.batch.decodes - 1);
  Seconds& mean = ladder_[0].pass;
  double squares = 0;
  alone_.reserve(model.prompts().size());
  for (const PromptKind& prompt : model.prompts()) {
    const double chunks = std::ceil(prompt.tokens / room);
    const double tokens = prompt.tokens / chunks;
    const Seconds time = model.iteration(
        step, {.all_tokens = tokens, .tokens = tokens, .attention = prompt.attention / chunks});
    const Seconds pass = chunks * time;
    alone_.push_back(pass + fleet.cost->drain(tokens, time));
    drain_ += prompt.share * (alone_.back() - pass);
    chunks_ += prompt.share * chunks;
    mean += prompt.share * pass;
    squares += prompt.share * pass * pass;
    // Another rank can begin at the next iteration.
    found_ += prompt.share * pass * (ranks > 1 ? time : pass);
  }
  found_ /= mean;
  variance_ = std::max(0.0, squares - mean * mean);

  const double fit = model.filled(room) / model.mean_prompt().tokens;
  const double most = std::min(ranks * std::max(1.0, fit), model.places().count);
  const bool is_single = model.places().count <= 1 && model.places().limit != Limit::token_budget;
  const Rung full = is_single ? ladder_[0] : price(most, room);
  each_ = full.pass / most;
  full_iteration_ = full.pass * std::min(1.0, fit);
  if (most <= 1) return;
  rungs_ = std::min(ladder_.size(), 2 + static_cast<std::size_t>(std::log2(most) * 3 / 4));
  for (std::size_t i = 1; i < rungs_; ++i) {
    const double height = static_cast<double>(i) / static_cast<double>(rungs_ - 1);
    ladder_.at(i) = i + 1 == rungs_ ? full : price(std::pow(most, height), room);
    ladder_.at(i).pass = std::max(ladder_.at(i).pass, ladder_.at(i - 1).pass);
  }
}

/// The router counts requests under way too, so some rank gets a second prompt before each has one.
/// Beside decodes, it is half a matter of where answers happen to end.
PromptQueue::Rung PromptQueue::price(double prompts, double room) const {
  constexpr double unevenness = 0.9;
  const PromptKind& prompt = model_.mean_prompt();
  const double all_ranks = real(model_.fleet().ranks);
  const double ranks = std::min(prompts, all_ranks);
  const double chunks = std::max(1.0, prompt.tokens / room);
  const double fit = std::clamp(model_.filled(room) / prompt.tokens, 1.0,
                                std::max(1.0, model_.places().count / all_ranks));
  const double dealt = std::max(1.0, prompts / all_ranks + unevenness * (ranks - 1) / all_ranks);
  const double by_chance = std::min(1.0, (step_.batch.all_tokens - 1) / all_ranks) / 2;
  const double on_busiest =
      std::min(fit, std::lerp(dealt, model_.most_by_chance(prompts), by_chance));
  const double tokens =
      std::min(room, (on_busiest * prompt.tokens + model_.straggle(ranks, on_busiest)) / chunks);
  return {prompts, chunks * model_.iteration(
                                step_, {.ranks = ranks,
                                        .all_tokens = prompts * prompt.tokens / chunks,
                                        .prompts = on_busiest,
                                        .tokens = tokens,
                                        .attention = ServiceModel::deepest_chunk(ranks, chunks) *
                                                     tokens * prompt.attention / prompt.tokens})};
}

Seconds PromptQueue::pass_of(double prompts) const {
  for (std::size_t i = 1; i < rungs_; ++i) {
    const Rung& below = ladder_.at(i - 1);
    const Rung& above = ladder_.at(i);
    if (prompts < above.prompts)
      return below.pass + (above.pass - below.pass) * std::max(0.0, prompts - below.prompts) /
                              (above.prompts - below.prompts);
  }
  return fullest().pass;
}

/// A pass has those that came during the last. If none did, it has the next that comes. A longer
/// pass gathers more for the next, until they fill the budget.
PromptFlow PromptQueue::flow(const PromptArrivals& arrivals) const {
  const double rate = std::min(arrivals.rate, 1 / each_);
  const double most = fullest().prompts;
  const double others = step_.batch.all_tokens - 1;
  const Seconds step = (1 - none_of(others, arrivals.variance)) * step_.time;
  constexpr double usual_period = 10;
  const Holding holding =
      model_.holding(1 + others, rate * (step_.time + pass_of(1) / usual_period));
  const Seconds held = holding.gathering * step_.time;
  const double roominess =
      most > 1 ? (most - 1) / (most - 1 + none_of(most, arrivals.variance)) : 0;
  const double first = 1 + roominess * std::min(1.0, arrivals.variance) * rate * step / 2;
  const auto gathered = [&](double together) {
    const double due = rate * (pass_of(together) + held);
    return std::min(most, 1 + roominess * (due + none_of(due, arrivals.variance) * first - 1));
  };
  const auto excess = [&](double together) { return gathered(together) - together; };

  PromptFlow flow{.rate = rate, .use = rate * each_};
  if (most > 1) flow.together = root_between(excess, {most, excess(most)}, {1, excess(1)});
  // Chunks that a lone prompt leaves part empty are filled under a backlog.
  flow.pass = most > 1 ? pass_of(flow.together) : std::lerp(pass_of(1), each_, flow.use);
  const double ranks = std::min(flow.together, real(model_.fleet().ranks));
  const double chunks =
      std::lerp(chunks_, std::max(1.0, fullest().pass / full_iteration_), flow.use);
  flow.steps_beside = model_.decoding_beside(ranks) * chunks / flow.together;
  flow.extra = std::max(0.0, flow.pass / flow.together - flow.steps_beside * step_.time);

  const double busy = std::min(1.0, rate * flow.pass / flow.together);
  const double fellows = std::min(arrivals.most, most) - 1;
  const auto sharing = [&](Seconds gathering) {
    const double due = rate * (gathering + held);
    const double with =
        roominess * (due - (1 - std::min(1.0, arrivals.variance)) * std::min(1.0, due));
    return pass_of(1 + std::min(fellows, with)) - pass_of(1);
  };
  flow.step_found = step + held;
  flow.pass_found = found_ + (pass_of(flow.together) - pass_of(1)) / chunks_ + held;
  flow.sharing_after_step = sharing(step);
  flow.sharing_after_pass = sharing(flow.pass);
  const Seconds iteration = 1 / ((1 - busy) / step_.time + busy * chunks / flow.pass);
  const double on_a_rank = others / real(model_.fleet().ranks);
  flow.unseen = model_.fleet().engine.admission_steps * iteration *
                (1 - none_of(on_a_rank, arrivals.variance));
  if (held > 0) flow.unseen += (holding.wait / holding.gathering - 0.5) * (held + flow.pass);
  add_waits(flow, arrivals, busy);
  if (held == 0)
    flow.run =
        std::max(flow.run, 1 / std::max(1e-9, none_of(rate * flow.pass, arrivals.variance)) - 1);
  return flow;
}

/// Kingman's wait, with Sakasegawa's chance of having one at several servers. For Poisson arrivals
/// and one prompt in a pass it is that of M/G/1. A regular stream meets itself less.
void PromptQueue::add_waits(PromptFlow& flow, const PromptArrivals& arrivals, double busy) const {
  constexpr double regularity = -0.7;
  constexpr double least = 1e-3;
  const double unevenness = variance_ / (each_ * each_);
  const double spread = arrivals.variance + unevenness;
  const double rarity = std::pow(std::max(least, spread / (1 + unevenness)), regularity);
  const double servers = std::max(1.0, fullest().prompts / (1 + unevenness));
  const double slack = std::max({1 - flow.use, arrivals.least_slack, least * least});

  flow.under_way = std::pow(busy, rarity);
  flow.crowded =
      std::min(flow.under_way, std::pow(flow.use, rarity * std::sqrt(2 * (servers + 1))));
  flow.ahead = flow.crowded * each_ * spread / (2 * slack);
  flow.prefill = pass_of(1) + drain_ +
                 std::lerp(flow.sharing_after_step, flow.sharing_after_pass, flow.under_way);
  const Seconds wait = std::lerp(flow.step_found, flow.pass_found, flow.under_way) / 2 + flow.ahead;
  flow.total = flow.unseen + wait + flow.prefill;
  // Those that come meanwhile follow it, and so do those that come while they are served.
  flow.run = busy > 0
                 ? flow.under_way / busy * flow.rate * (wait + flow.prefill) / flow.together / slack
                 : 0;
}

void PromptQueue::add_latencies(Mixture& latencies, const PromptFlow& flow, double share,
                                Seconds later) const {
  const Seconds spread = std::hypot(flow.step_found, model_.unseen_spread() * step_.time);
  const Seconds swing = std::min(flow.unseen, (spread - flow.step_found) / 2);
  for (std::size_t i = 0; i < alone_.size(); ++i) {
    const double kind = share * model_.prompts()[i].share;
    const Seconds least = later + flow.unseen + alone_[i];
    const Seconds shared = least + flow.sharing_after_pass;
    latencies.add_even(kind * (1 - flow.under_way), least + flow.sharing_after_step - swing,
                       flow.step_found + 2 * swing);
    latencies.add_even(kind * (flow.under_way - flow.crowded), shared, flow.pass_found);
    if (flow.crowded > 0)
      latencies.add_tailed(kind * flow.crowded, shared + flow.pass_found / 2,
                           flow.ahead / flow.crowded);
  }
}

}  // namespace isopleth::serving
