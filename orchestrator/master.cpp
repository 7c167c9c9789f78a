#include "orchestrator/master.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace isopleth {
namespace {

/// One in hand and one waiting, so that no worker idles while its result travels.
constexpr std::size_t items_held = 2;
/// With fewer items left for each worker, none is left to wait behind one that may be slow.
constexpr Index endgame_items = 4;
constexpr auto patience = std::chrono::milliseconds(100);
/// Answers that are ready together share one write to the ledger.
constexpr int most_answers_at_once = 256;
/// An item is stalled once it has been out this long, and this many times the slowest so far.
constexpr Seconds least_stall = 5;
constexpr double stall_factor = 3;
/// A cell that hangs would otherwise take every worker in turn.
constexpr int most_copies = 3;
constexpr Seconds longest_drain = 20;
/// Of `sync_seconds` each, before a rank that does not answer a roll call loses its items.
constexpr int silent_rounds = 3;
constexpr int silent_rounds_if_paid = 30;

}  // namespace

Master::Master(Journal& journal, Transport& transport, MasterOptions options)
    : journal_(journal),
      transport_(transport),
      options_(std::move(options)),
      roll_call_(transport, options_.threads_per_rank),
      workers_(static_cast<std::size_t>(transport.workers())) {
  for (int worker = 0; worker < transport.workers(); ++worker)
    working_threads_ += roll_call_.is_heartbeat(worker) ? 0 : 1;
}

Index Master::fill(ProgressMeter& progress, std::optional<std::vector<Index>> items) {
  if (options_.is_dear && options_.stop() != Stop::none) return 0;
  wanted_ = std::move(items);
  if (wanted_) std::erase_if(*wanted_, [&](Index item) { return journal_.has(item); });
  fresh_ = wanted_ ? wanted_->size() : journal_.items_missing();
  next_ = evaluated_ = 0;
  top_up_all();
  commit_and_send();
  while (has_work() && !must_stop()) {
    take_answers(progress);
    if (transport_.now() - last_rounds_ >= sync_seconds) make_rounds();
    commit_and_send();
    progress.show();
  }
  journal_.sync();
  return evaluated_;
}

bool Master::has_work() const {
  return !out_.empty() || (!draining_since_ && fresh_ + returned_.size() > 0);
}

bool Master::must_stop() {
  const Stop stop = options_.stop();
  if (stop != Stop::none && !draining_since_) draining_since_ = transport_.now();
  return stop == Stop::now || (draining_since_ && !options_.is_dear &&
                               transport_.now() - *draining_since_ > longest_drain);
}

bool Master::can_take(int worker, std::size_t up_to) const {
  return !draining_since_ && workers_[static_cast<std::size_t>(worker)].tasks < up_to &&
         !roll_call_.is_heartbeat(worker) && !roll_call_.is_silent(worker);
}

void Master::top_up(int worker, std::size_t up_to) {
  const auto item_at = [&](Index place) { return wanted_ ? (*wanted_)[place] : place; };
  while (can_take(worker, fresh_ > endgame_items * working_threads_ ? up_to : 1)) {
    if (!returned_.empty()) {
      hand_out(worker, returned_.extract(returned_.begin()).key(), true);
    } else if (fresh_ > 0) {
      while (journal_.has(item_at(next_))) ++next_;
      --fresh_;
      hand_out(worker, item_at(next_++), false);
    } else {
      return;
    }
  }
}

void Master::top_up_all() {
  for (std::size_t held = 1; held <= items_held; ++held) {
    for (int worker = 0; worker < std::ssize(workers_); ++worker) top_up(worker, held);
  }
}

void Master::hand_out(int worker, Index item, bool is_second_try) {
  const Seconds now = transport_.now();
  WorkerState& state = workers_[static_cast<std::size_t>(worker)];
  if (state.tasks++ == 0) state.since = now;
  state.items.push_back(item);
  Task task = options_.task_for(item);
  // The item may be what ended its first worker. And cells that crash are seldom alone, so until
  // every suspect is cleared, no other item gets the chance to end the run again.
  task.is_isolated = is_second_try || !journal_.suspects().empty() || journal_.has_crashing_cell();
  const Tiling& tiling = journal_.header().tiling;
  Outstanding& outstanding = out_[item];
  outstanding = {.sent = now,
                 .copies = outstanding.copies + 1,
                 .evaluations = task.is_listed
                                    ? task.cells.size() * volume(tiling.candidates_of(item).extent)
                                    : tiling.evaluations_in(item)};
  journal_.enter_hand_out(item);
  unsent_.push_back({.worker = worker, .bytes = pack(task)});
}

void Master::commit_and_send() {
  journal_.commit();
  for (Message& message : unsent_) transport_.send(std::move(message));
  unsent_.clear();
}

void Master::take_answers(ProgressMeter& progress) {
  for (int taken = 0; taken < most_answers_at_once; ++taken) {
    const auto message = transport_.receive(taken == 0 ? patience : std::chrono::milliseconds(0));
    if (!message) return;
    take(*message, progress);
    // No more can come while every task that is out waits here.
    if (out_.size() <= unsent_.size()) return;
  }
}

void Master::take(const Message& message, ProgressMeter& progress) {
  roll_call_.hear(message.worker);
  if (roll_call_.is_heartbeat(message.worker)) return;
  const auto result = unpack<TaskResult>(message.bytes);
  if (!result.error.empty()) {
    journal_.check_in_place();
    journal_.commit();
    throw std::runtime_error(fmt::format("a worker stopped: {}", result.error));
  }
  WorkerState& state = workers_.at(static_cast<std::size_t>(message.worker));
  --state.tasks;
  std::erase(state.items, result.item);
  const Seconds now = transport_.now();
  const Seconds took = now - std::exchange(state.since, now);

  if (result.has_crashed && !journal_.has_crashing_cell()) journal_.note(Journal::Event::crash);
  auto first_answer = out_.extract(result.item);
  if (!first_answer) first_answer = returned_.extract(result.item);
  if (first_answer) {
    slowest_ = std::max(slowest_, took);
    if (result.place) {
      journal_.enter(result.item, *result.place);
    } else {
      journal_.append(result.item, result.record);
    }
    evaluated_ += first_answer.mapped().evaluations;
    progress.advance(journal_.header().tiling.evaluations_in(result.item));
  }
  top_up(message.worker, items_held);
}

void Master::make_rounds() {
  journal_.sync();
  journal_.check_in_place();
  take_back_from_silent_ranks();
  top_up_all();
  copy_stalled();
  last_rounds_ = transport_.now();
}

void Master::take_back_from_silent_ranks() {
  for (const int worker :
       roll_call_.next_round(options_.is_paid ? silent_rounds_if_paid : silent_rounds)) {
    for (const Index item : std::exchange(workers_[static_cast<std::size_t>(worker)].items, {})) {
      const auto outstanding = out_.find(item);
      if (outstanding != out_.end() && --outstanding->second.copies == 0)
        returned_.insert(out_.extract(outstanding));
    }
  }
  const Seconds overdue = transport_.now() - least_stall;
  for (int worker = 0; worker < std::ssize(workers_); ++worker) {
    const WorkerState& state = workers_[static_cast<std::size_t>(worker)];
    if (!state.items.empty() && state.since <= overdue) roll_call_.call(worker);
  }
}

/// Only to workers with nothing else to do, so a wrong guess costs nothing.
void Master::copy_stalled() {
  if (fresh_ > 0 || options_.is_paid || (options_.is_dear && slowest_ == 0)) return;
  const Seconds overdue = transport_.now() - std::max(least_stall, stall_factor * slowest_);
  int idle = 0;
  for (const auto& [item, state] : out_) {
    if (state.sent > overdue || state.copies == most_copies) continue;
    while (idle < std::ssize(workers_) && !can_take(idle, 1)) ++idle;
    if (idle == std::ssize(workers_)) return;
    hand_out(idle, item, true);
  }
}

}  // namespace isopleth
