#include "models/serving/event/replica.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "models/core/text.hpp"
#include "models/core/timeline.hpp"

namespace isopleth::serving {
namespace {

/// Shortens `steps` to end before something that grows by `growth` a step has closed `gap`.
void stop_before_closing(Count& steps, Seconds gap, Seconds growth) {
  if (growth > 0 && gap < growth * real(steps - 1)) steps = 1 + static_cast<Count>(gap / growth);
}

}  // namespace

Replica::Replica(const Fleet& fleet, Role role, RunLog& run_log, std::size_t number)
    : fleet_(&fleet), run_log_(&run_log), activity_(&run_log.activity_of(role)), number_(number) {
  ranks_.reserve(static_cast<std::size_t>(fleet.ranks));
  while (std::ssize(ranks_) < fleet.ranks) ranks_.emplace_back(fleet, role, run_log);
}

Seconds Replica::interrupt(Seconds now, Count more_steps) {
  if (!is_running_) return now;
  stretch_.steps = std::min(stretch_.steps, stretch_.steps_until(now) + more_steps);
  return stretch_.end();
}

/// One rank's prompt takes as long as one on each, so they wait for each other while all can
/// decode.
bool Replica::holds_prompts() {
  if (std::ranges::all_of(ranks_, &Rank::has_prompt_ready)) since_balanced_ = 0;
  return since_balanced_ % fleet_->engine.balance_steps != 0 &&
         std::ranges::all_of(ranks_, &Rank::is_decoding);
}

Seconds Replica::start(Seconds now, std::vector<RequestId>& invited) {
  const bool holds = fleet_->engine.balance_steps > 0 && holds_prompts();
  batch_ = {};
  all_decodes_ = 0;
  Seconds next_load = unbounded;
  for (Rank& rank : ranks_) {
    const Batch& own = rank.plan(now, holds, invited);
    batch_ = {std::max(batch_.decodes, own.decodes),
              std::max(batch_.prompts, own.prompts),
              std::max(batch_.prompt_tokens, own.prompt_tokens),
              batch_.all_tokens + own.all_tokens,
              std::max(batch_.cache_reads, own.cache_reads),
              std::max(batch_.prompt_attention, own.prompt_attention)};
    all_decodes_ += own.decodes;
    next_load = std::min(next_load, rank.next_load());
  }
  is_running_ = batch_.all_tokens > 0;
  if (!is_running_) return next_load;

  const IterationTiming& cost = timing();
  const Line& ruling = cost.ruling(batch_.cache_reads);
  stretch_ = {.start = now, .steps = 1, .first = ruling.at(batch_.cache_reads)};
  if (batch_.prompts == 0) stretch_decodes(cost, ruling);
  if (holds && std::ranges::any_of(ranks_, &Rank::has_prompt_ready)) {
    const Count period = fleet_->engine.balance_steps;
    stretch_.steps = std::min(stretch_.steps, period - since_balanced_ % period);
  }
  return next_load < unbounded ? interrupt(next_load) : stretch_.end();
}

const IterationTiming& Replica::timing() {
  const auto slot = static_cast<std::size_t>(2 * static_cast<Count>(batch_.decodes) +
                                             (batch_.prompts > 0 ? 1 : 0));
  if (slot >= timed_.size()) timed_.resize(slot + 1);
  auto& [batch, timing] = timed_[slot];
  if (batch.all_tokens != batch_.all_tokens || batch.prompts != batch_.prompts ||
      batch.prompt_tokens != batch_.prompt_tokens ||
      batch.prompt_attention != batch_.prompt_attention || timing.holds_to < unbounded)
    timed_[slot] = {batch_, fleet_->cost->timing(batch_)};
  return timing;
}

/// The series holds while the same rank is the busiest, and the same line of the timing rules.
void Replica::stretch_decodes(const IterationTiming& timing, const Line& ruling) {
  read_growth_ = 0;
  stretch_.steps = std::numeric_limits<Count>::max();
  for (const Rank& rank : ranks_) {
    if (rank.batch().decodes == 0) continue;
    stretch_.steps = std::min(stretch_.steps, rank.repeats());
    if (rank.batch().cache_reads == batch_.cache_reads)
      read_growth_ = std::max(read_growth_, rank.growth());
  }
  for (const Rank& rank : ranks_) {
    if (const Seconds gap = batch_.cache_reads - rank.batch().cache_reads; gap > 0)
      stop_before_closing(stretch_.steps, gap, rank.growth() - read_growth_);
  }

  stretch_.growth = ruling.slope * read_growth_;
  for (const Line& line : timing.lines) {
    if (line.slope > ruling.slope)
      stop_before_closing(stretch_.steps, stretch_.first - line.at(batch_.cache_reads),
                          (line.slope - ruling.slope) * read_growth_);
  }
  stop_before_closing(stretch_.steps, timing.holds_to - batch_.cache_reads, read_growth_);
}

void Replica::finish(std::vector<RequestId>& departed) {
  if (!std::exchange(is_running_, false)) return;
  const Seconds end = stretch_.end();
  since_balanced_ += stretch_.steps;
  record(end);
  for (Rank& rank : ranks_) rank.run(stretch_, departed);
}

void Replica::record(Seconds end) {
  Activity& activity = *activity_;
  const double tokens = all_decodes_ * real(stretch_.steps);
  activity.decoded += tokens;
  activity.seen.decodes += tokens * batch_.decodes;
  activity.seen.all_tokens += tokens * all_decodes_;
  activity.seen.cache_reads +=
      tokens * (batch_.cache_reads + read_growth_ * real(stretch_.steps - 1) / 2);
  if (run_log_->meters_energy) {
    const double steps = real(stretch_.steps);
    Batch mean = batch_;
    mean.cache_reads += read_growth_ * (steps - 1) / 2;
    run_log_->activity.energy += steps * fleet_->cost->energy(mean, (end - stretch_.start) / steps);
  }
  if (run_log_->timeline == nullptr) return;

  run_log_->timeline->add(
      {.actor = fmt::format("{} {}", fleet_->name, number_),
       .track = "iterations",
       .name = batch_.prompts > 0
                   ? fmt::format("prefill {} tokens, decode {}", batch_.all_tokens - all_decodes_,
                                 all_decodes_)
                   : fmt::format("decode {}, {}", all_decodes_,
                                 counted(static_cast<std::uint64_t>(stretch_.steps), "step")),
       .start = stretch_.start,
       .end = end});
}

}  // namespace isopleth::serving
