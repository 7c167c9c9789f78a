#include "models/serving/event/rank.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace isopleth::serving {
namespace {

/// Uniform from 0 to 1, and the same for a request's token whatever the layout: SplitMix64.
double draw_for(std::uint64_t seed, RequestId id, Count position) {
  std::uint64_t bits = (seed + 1) * 0x9E3779B97F4A7C15U + (std::uint64_t{id} << 32U) +
                       static_cast<std::uint64_t>(position);
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return static_cast<double>(static_cast<std::int64_t>((bits ^ (bits >> 31U)) >> 11U)) * 0x1p-53;
}

}  // namespace

Rank::Rank(const Fleet& fleet, Role role, RunLog& run_log)
    : fleet_(&fleet),
      role_(role),
      run_log_(&run_log),
      activity_(&run_log.activity_of(role)),
      shares_prefixes_(fleet.engine.prefix_cache && !run_log.workload.prefix_blocks.empty()),
      cache_(fleet.memory, fleet.engine.block_tokens) {
  if (run_log.gaps && role.decodes) gaps_.emplace(*run_log.gaps);
  if (fleet.engine.host.tokens > 0)
    host_.emplace(fleet.engine.host.tokens, run_log.workload.prefix_block_tokens);
}

bool Rank::warm(std::uint32_t block) {
  const double tokens = real((prefixes_.idle() + 1) * run_log_->workload.prefix_block_tokens);
  if (!shares_prefixes_) return false;
  if (tokens * fleet_->memory.per_token() > fleet_->memory.cache) {
    if (!host_ || !host_->has_room_for_block()) return false;
    host_->store_block(block);
    return true;
  }
  prefixes_.hold({&block, 1});
  prefixes_.release({&block, 1}, 1);
  return true;
}

bool Rank::holds_nothing() const {
  return waiting_.empty() && running() + leaving_ == 0 && cache_.used(clock_) == 0 &&
         prefixes_.holds() == 0 && kept_.total() == 0;
}

Count Rank::cached_tokens(RequestId id, Count present) const {
  Count kept = kept_.tokens_for(id);
  if (host_) {
    kept += host_->tokens_for(id);
    present += host_->leading(prefix(id).subspan(static_cast<std::size_t>(present)));
  }
  return std::max(kept, present * run_log_->workload.prefix_block_tokens);
}

/// Requests take the whole numbers on either side of a fraction, in proportion.
Count Rank::steps_unseen(RequestId id) const {
  const double steps = fleet_->engine.admission_steps;
  return steps > 0 && running() > loading()
             ? static_cast<Count>(steps + draw_for(run_log_->seed, id, 0))
             : 0;
}

void Rank::enqueue(RequestId id, Count steps) {
  const QueueOrder order = fleet_->engine.queue_order;
  const Count uncached =
      order == QueueOrder::shortest_first ? request(id).input - cached_tokens(id) : 0;
  // Those that it would wait for must not wait behind it.
  constexpr std::int32_t behind_all_others = 1 << 30;
  waiting_.push({id,
                 priority_of(order, run_log_->workload, id, uncached) +
                     (is_newcomer(id) ? behind_all_others : 0),
                 role_.prefills ? Needs::prefill : Needs::transfer, iterations_ + steps});
}

void Rank::release(RequestId id) {
  --leaving_;
  cache_.update_resting(request(id).input, -1);
  let_go(id, request(id).input);
}

void Rank::fail(std::vector<RequestId>& lost) {
  for (const Decode& decode : decodes_) {
    interrupt(decode);
    lost.push_back(decode.id);
  }
  for (const Prompt& prompt : prompts_) lost.push_back(prompt.id);
  lost.insert(lost.end(), expected_.begin(), expected_.end());
  for (; !waiting_.empty(); waiting_.pop()) lost.push_back(waiting_.front().id);
  *this = Rank(*fleet_, role_, *run_log_);
}

void Rank::evacuate(std::vector<RequestId>& unfinished) {
  while (running() > 0) preempt_youngest();
  fail(unfinished);
}

const Batch& Rank::plan(Seconds now, bool holds_prompts, std::vector<RequestId>& invited) {
  for (const RequestId id : landed_) {
    expect(id, -1);
    cache_.update_resting(request(id).input + 1, -1);
    start_decoding(id, request(id).input + 1);
    if (!gaps_) continue;
    gaps_->add_token(id, run_log_->requests[id].first_token);
    gaps_->join(id);
  }
  landed_.clear();
  if (next_load_ <= now) end_loads(now);
  while (!cache_.has_room(clock_)) preempt_youngest();

  const bool decodes_first = fleet_->engine.scheduler == Scheduler::chunked_prefill;
  batch_ = {};
  limit_ = Limit::none;
  if (holds_prompts) {
    if (sees_next()) limit_ = obstacle();
  } else if (!prompts_.empty() || !waiting_.empty()) {
    plan_prompts(prompt_budget(), now, invited);
  }
  if (decodes_first || batch_.prompts == 0) {
    batch_.decodes = real(std::ssize(decodes_));
    batch_.cache_reads = fleet_->cost->cache_reads(batch_.decodes, real(cache_.keys(clock_)),
                                                   cache_.limited_keys(clock_));
  }
  batch_.all_tokens = batch_.decodes + batch_.prompt_tokens;
  return batch_;
}

/// Chunked prefill gives prompts the tokens that decodes leave. Prefill-first gives them all, and
/// decodes only when no prompt can run.
Count Rank::prompt_budget() const {
  const Count decodes = fleet_->engine.scheduler == Scheduler::chunked_prefill
                            ? std::ssize(decodes_) + std::ssize(expected_)
                            : 0;
  return static_cast<Count>(fleet_->engine.max_tokens) - decodes * fleet_->cost->decode_tokens();
}

void Rank::plan_prompts(Count budget, Seconds now, std::vector<RequestId>& invited) {
  // With nothing to run, it sees all that have come.
  if (running() == loading()) iterations_ += static_cast<Count>(fleet_->engine.admission_steps) + 1;
  for (Prompt& prompt : prompts_) plan_chunk(prompt, budget);
  while (sees_next()) {
    const Waiting next = waiting_.front();
    limit_ = fits_budget(next.id, budget) ? obstacle() : Limit::token_budget;
    if (limit_ != Limit::none) {
      last_full_ = now;
      return;
    }
    admit_next(now);
    if (next.needs == Needs::prefill) {
      plan_chunk(prompts_.back(), budget);
      continue;
    }
    if (next.needs == Needs::transfer) invited.push_back(next.id);
    budget = prompt_budget() - static_cast<Count>(batch_.prompt_tokens);
  }
}

bool Rank::fits_budget(RequestId id, Count budget) const {
  return budget > 0 && (!fleet_->engine.whole_prompts || batch_.prompts == 0 ||
                        context_of(id) - cached_tokens(id) <= budget);
}

void Rank::plan_chunk(Prompt& prompt, Count& budget) {
  if (is_loading(prompt)) return;
  // A prompt as long as the whole budget would otherwise wait until nothing decodes.
  const Engine& engine = fleet_->engine;
  if (engine.whole_prompts && batch_.prompts == 0 &&
      real(prompt.tokens - prompt.done) <= engine.max_tokens)
    budget = std::max(budget, prompt.tokens - prompt.done);
  prompt.planned = std::clamp<Count>(budget, 0, prompt.tokens - prompt.done);
  if (prompt.planned == 0) return;
  budget -= prompt.planned;
  ++batch_.prompts;
  batch_.prompt_tokens += real(prompt.planned);
  batch_.prompt_attention +=
      fleet_->cost->prompt_attention(real(prompt.done), real(prompt.planned));
}

bool Rank::has_room_for(RequestId id, Count context, Count shared_tokens, Count clock) const {
  const MemoryBudget& memory = fleet_->memory;
  const bool is_held_off = is_newcomer(id) && kept_.total() > 0;
  if (running() + leaving_ == 0 && !is_held_off) return true;
  // The first decode step's block too, or the request could lose its place as soon as it has one.
  const Bytes needed =
      memory.paged(std::min(context + 1, final_context(id) - 1), fleet_->engine.block_tokens) -
      memory.kept * real(shared_tokens);
  return cache_.has_room(clock,
                         needed + (is_held_off ? memory.per_token() * real(kept_.total()) : 0)) &&
         (fleet_->engine.output_reserve == 0 || keeps_reserve(id, context, shared_tokens, clock));
}

Bytes Rank::final_size(RequestId id) const {
  return fleet_->memory.paged(final_context(id) - 1, fleet_->engine.block_tokens);
}

Bytes Rank::beyond_reserve(Count context, Count last) const {
  const Count reserved = context + fleet_->engine.output_reserve;
  if (reserved >= last) return 0;
  const Count block = fleet_->engine.block_tokens;
  return fleet_->memory.paged(last - 1, block) - fleet_->memory.paged(reserved, block);
}

bool Rank::keeps_reserve(RequestId id, Count context, Count shared_tokens, Count clock) const {
  const MemoryBudget& memory = fleet_->memory;
  const Count shared = shared_tokens + prefixes_.saved() * run_log_->workload.prefix_block_tokens;
  Bytes lack = final_sizes_ + final_size(id) - memory.kept * real(shared) - memory.cache;
  if (lack <= 0 || fleet_->engine.output_reserve >= whole_answer) return lack <= 0;
  lack -= beyond_reserve(context, final_context(id)) + expected_beyond_reserve_;
  for (const Prompt& prompt : prompts_)
    lack -= beyond_reserve(prompt.tokens, final_context(prompt.id));
  if (lack > decodes_beyond_reserve_) return false;
  if (clock != clock_) return lack <= decodes_beyond_reserve(clock);
  if (std::exchange(reserve_summed_at_, iterations_) != iterations_)
    decodes_beyond_reserve_ = decodes_beyond_reserve(clock);
  return lack <= decodes_beyond_reserve_;
}

Bytes Rank::decodes_beyond_reserve(Count clock) const {
  Bytes sum = 0;
  for (const Decode& decode : decodes_) sum += beyond_reserve(decode.offset() + clock, decode.last);
  return sum;
}

/// A `change` of 1 when a request's KV is sent for, and of -1 when it has landed.
void Rank::expect(RequestId id, Count change) {
  if (change > 0) {
    expected_.push_back(id);
  } else {
    expected_.erase(std::ranges::find(expected_, id));
  }
  expected_beyond_reserve_ +=
      real(change) * beyond_reserve(request(id).input + 1, final_context(id));
}

Limit Rank::obstacle() const {
  if (running() >= fleet_->engine.max_sequences) return Limit::batch_size;
  const RequestId id = waiting_.front().id;
  const Count shared = match(id).held * run_log_->workload.prefix_block_tokens;
  return has_room_for(id, context_of(id), shared, clock_) ? Limit::none : Limit::kv_capacity;
}

void Rank::admit_next(Seconds now) {
  const RequestId id = waiting_.front().id;
  const Needs needs = waiting_.front().needs;
  waiting_.pop();
  const Count context = context_of(id);
  const Count block = run_log_->workload.prefix_block_tokens;
  const Count present = match(id).present;
  // The last token is always computed, for its logits.
  const Count on_gpus = std::min(
      context - 1, std::max({present * block, std::exchange(remnant_, 0), kept_.tokens_for(id)}));
  const Count cached =
      host_ ? std::clamp(cached_tokens(id, present), on_gpus, context - 1) : on_gpus;
  forget(id);
  if (needs == Needs::swap_in) {
    start_decoding(id, context);
    if (gaps_) gaps_->join(id);
  } else {
    cache_.update_resting(context, 1);
    if (needs == Needs::transfer) expect(id, 1);
    if (needs == Needs::prefill) prompts_.push_back({.id = id, .tokens = context, .done = cached});
    if (needs == Needs::prefill && host_) load(prompts_.back(), cached - on_gpus, present, now);
  }
  if (shares_prefixes_) {
    if (host_) host_->drop_blocks(prefix(id));
    prefixes_.hold(prefix(id));
    cache_.set_shared(prefixes_.saved() * block);
  }
  if (shares_prefixes_ || kept_.total() > 0) evict_idle(clock_);
  note_admission(id, cached, cached - on_gpus, now);
}

/// It also waits for any other prompt whose load holds up blocks that it found `present`.
void Rank::load(Prompt& prompt, Count tokens, Count present, Seconds now) {
  prompt.first_new_block = present;
  if (tokens > 0)
    prompt.loaded = link_free_ = std::max(link_free_, now) + fleet_->host_load(real(tokens));
  for (const Prompt& other : prompts_) {
    const auto block = static_cast<std::size_t>(other.first_new_block);
    if (other.loaded > prompt.loaded && other.first_new_block < present &&
        block < prefix(other.id).size() && prefix(other.id)[block] == prefix(prompt.id)[block])
      prompt.loaded = other.loaded;
  }
  if (prompt.loaded > now) next_load_ = std::min(next_load_, prompt.loaded);
}

void Rank::end_loads(Seconds now) {
  next_load_ = unbounded;
  for (const Prompt& prompt : prompts_) {
    if (prompt.loaded > now) next_load_ = std::min(next_load_, prompt.loaded);
  }
}

bool Rank::invite(RequestId id, Count steps, Seconds now) {
  const Count context = request(id).input + 1;
  if (!waiting_.empty() || running() >= fleet_->engine.max_sequences || prompt_budget() <= 0 ||
      !has_room_for(id, context, 0, clock_ + steps))
    return false;
  cache_.update_resting(context, 1);
  expect(id, 1);
  note_admission(id, 0, 0, now);
  return true;
}

void Rank::note_admission(RequestId id, Count cached, Count from_host, Seconds now) {
  count_final_size(id, 1);
  activity_->most_running = std::max(activity_->most_running, running());
  Progress& progress = run_log_->requests[id];
  if (!std::isnan(progress.admitted)) return;
  progress.admitted = now;
  progress.cached_tokens = static_cast<std::int32_t>(cached);
  progress.host_tokens = static_cast<std::int32_t>(from_host);
}

/// Notes how far it has come, and returns the tokens whose KV it had computed.
Count Rank::interrupt(const Decode& decode) {
  const Count context = stop_decoding(decode);
  run_log_->requests[decode.id].generated =
      static_cast<std::int32_t>(context - request(decode.id).input);
  if (gaps_) gaps_->leave(decode.id);
  return context - 1;
}

void Rank::preempt_youngest() {
  RequestId id = 0;
  Count computed = 0;
  if (!prompts_.empty()) {
    id = prompts_.back().id;
    computed = prompts_.back().done;
    cache_.update_resting(prompts_.back().tokens, -1);
    prompts_.pop_back();
  } else {
    const auto youngest = std::ranges::max_element(decodes_, {}, &Decode::id);
    id = youngest->id;
    computed = interrupt(*youngest);
    decodes_.erase(youngest);
    std::ranges::make_heap(decodes_, [](const Decode& a, const Decode& b) { return a > b; });
  }
  count_final_size(id, -1);
  release_prefix(id, computed);
  remnant_ = fleet_->engine.prefix_cache ? computed : 0;
  if (host_ && !fleet_->engine.swaps_out) host_->store_context(id, remnant_);
  ++run_log_->requests[id].preemptions;
  waiting_.push_front(id, fleet_->engine.swaps_out ? Needs::swap_in : Needs::prefill);
}

Count Rank::repeats() const {
  if (fleet_->cost->speculation() != nullptr) return 1;
  Count steps = decodes_.front().milestone - clock_;
  if (!waiting_.empty() && !sees_next())
    steps = std::min(steps, waiting_.front().seen_at - iterations_);
  return cache_.steps_with_room(clock_, steps);
}

void Rank::run(const Stretch& stretch, std::vector<RequestId>& departed) {
  const Count steps = stretch.steps;
  const Seconds start = stretch.start;
  const Seconds end = stretch.end();
  iterations_ += steps;
  activity_->time_limited.at(static_cast<std::size_t>(limit_)) += end - start;
  activity_->kv_seconds += cache_.filled(clock_ + steps / 2) /
                           (fleet_->memory.cache * real(fleet_->all_ranks())) * (end - start);
  if (batch_.decodes > 0) {
    if (gaps_) gaps_->decode(stretch, std::ssize(decodes_));
    if (remnant_ > 0 || shares_prefixes_ || kept_.total() > 0) evict_idle(clock_ + steps - 1);
    if (const Speculation* speculation = fleet_->cost->speculation()) {
      speculate(*speculation, end, departed);
    } else {
      clock_ += steps;
      reach_milestones(end, departed);
    }
  }
  if (batch_.prompts > 0) finish_chunks(start, end, departed);
}

void Rank::start_decoding(RequestId id, Count context) {
  const Count last = final_context(id);
  const Count until = cache_.next_turn(context, last);
  decodes_.push_back({.milestone = clock_ + until - context,
                      .id = id,
                      .since = static_cast<std::int32_t>(context),
                      .until = static_cast<std::int32_t>(until),
                      .last = static_cast<std::int32_t>(last)});
  std::push_heap(decodes_.begin(), decodes_.end(), std::greater{});
  cache_.update_growing(context - clock_, context, 1);
  count_beyond_reserve(context, last, 1);
}

/// Returns the context that its next step would have had.
Count Rank::stop_decoding(const Decode& decode) {
  cache_.update_growing(decode.offset(), decode.since, -1);
  count_beyond_reserve(decode.offset() + clock_, decode.last, -1);
  return decode.offset() + clock_;
}

void Rank::reach_milestones(Seconds end, std::vector<RequestId>& departed) {
  while (!decodes_.empty() && decodes_.front().milestone == clock_) {
    const Decode decode = decodes_.front();
    std::pop_heap(decodes_.begin(), decodes_.end(), std::greater{});
    decodes_.pop_back();
    decode_or_depart(decode.id, stop_decoding(decode), end, departed);
  }
}

/// Each sequence grows by its own luck, so the clock stands still and the heap is not kept.
void Rank::speculate(const Speculation& speculation, Seconds end,
                     std::vector<RequestId>& departed) {
  speculating_.swap(decodes_);
  decodes_.clear();
  Count accepted = 0;
  for (const Decode& decode : speculating_) {
    const Count tokens = speculation.tokens(draw_for(run_log_->seed, decode.id, decode.offset()));
    accepted += tokens - 1;
    if (tokens >= decode.milestone) {
      decode_or_depart(decode.id, stop_decoding(decode) + tokens, end, departed);
    } else {
      cache_.lengthen(decode.offset(), decode.since, tokens);
      decodes_.emplace_back(decode).milestone -= tokens;
    }
  }
  activity_->accepted += real(accepted);
}

void Rank::finish_chunks(Seconds start, Seconds end, std::vector<RequestId>& departed) {
  for (Prompt& prompt : prompts_) {
    prompt.done += prompt.planned;
    if (prompt.done < prompt.tokens) continue;
    Progress& progress = run_log_->requests[prompt.id];
    if (progress.generated == 0) {
      progress.lag = static_cast<float>(fleet_->cost->drain(real(prompt.planned), end - start));
      progress.first_token = end + progress.lag;
    }
    cache_.update_resting(prompt.tokens, -1);
    if (gaps_) {
      gaps_->add_token(prompt.id, end);
      gaps_->join(prompt.id);
    }
    decode_or_depart(prompt.id, prompt.tokens + 1, end, departed);
  }
  std::erase_if(prompts_, [](const Prompt& prompt) { return prompt.done == prompt.tokens; });
}

void Rank::decode_or_depart(RequestId id, Count context, Seconds now,
                            std::vector<RequestId>& departed) {
  if (context < final_context(id)) return start_decoding(id, context);
  Progress& progress = run_log_->requests[id];
  progress.generated = static_cast<std::int32_t>(final_context(id) - request(id).input);
  departed.push_back(id);
  count_final_size(id, -1);
  if (gaps_) gaps_->leave(id);
  if (progress.generated == request(id).output) {
    progress.finished = now + progress.lag;
    let_go(id, final_context(id) - 1);
  } else {
    ++leaving_;
    cache_.update_resting(request(id).input, 1);
  }
}

/// The next prompt leaves reasoning out, so the KV of that and of all after it is of no use.
void Rank::let_go(RequestId id, Count computed_tokens) {
  const Workload& workload = run_log_->workload;
  if (!workload.is_last_round(id) && fleet_->engine.session_kv != SessionKv::recompute) {
    kept_.keep(id + 1, workload.hidden(id) > 0 ? request(id).input : computed_tokens);
  } else if (shares_prefixes_) {
    prefixes_.release_unshared(real(computed_tokens) / workload.prefix_block_tokens -
                               request(id).blocks);
  } else if (host_) {
    host_->store_unwanted(real(computed_tokens));
  }
  release_prefix(id, computed_tokens);
}

void Rank::release_prefix(RequestId id, Count computed_tokens) {
  if (!shares_prefixes_) return;
  const Count block = run_log_->workload.prefix_block_tokens;
  prefixes_.release(prefix(id), computed_tokens / block);
  cache_.set_shared(prefixes_.saved() * block);
}

/// Idle blocks last only as long as nothing else needs their room.
void Rank::evict_idle(Count clock) {
  const MemoryBudget& memory = fleet_->memory;
  const double free_tokens = std::max(0.0, cache_.free(clock)) / memory.per_token();
  remnant_ = std::min(remnant_, static_cast<Count>(free_tokens));
  kept_.evict_down_to(static_cast<Count>(free_tokens), host());
  if (shares_prefixes_)
    prefixes_.evict_down_to(
        (free_tokens - real(kept_.total())) / run_log_->workload.prefix_block_tokens, host());
}

}  // namespace isopleth::serving
