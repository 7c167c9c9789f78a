// One engine's scheduler: its queue, its batch and its KV cache. A request joins the batch when its
// whole prompt has blocks, and the engine's reserve for answers is left; when the cache runs out,
// the youngest gives up its blocks and waits at the head of the queue, so the oldest always
// advances. A prompt whose KV is partly in the host's memory has its place and its blocks while
// that loads, and the others go on without it.
#pragma once

#include <optional>
#include <vector>

#include "models/serving/event/kept_contexts.hpp"
#include "models/serving/event/paged_cache.hpp"
#include "models/serving/event/queue.hpp"
#include "models/serving/event/run_log.hpp"
#include "models/serving/workload/prefix_cache.hpp"

namespace isopleth::serving {

class Rank {
 public:
  /// `fleet` and `run_log` must outlive it.
  Rank(const Fleet& fleet, Role role, RunLog& run_log);

  /// Caches a prefix block before the run, if there is room for it.
  bool warm(std::uint32_t block);

  /// The iterations that would start before it saw this request, if that arrived now.
  [[nodiscard]] Count steps_unseen(RequestId id) const;
  /// It sees the request once it has run `steps` more.
  void enqueue(RequestId id, Count steps);
  /// Makes room for a request's KV at once, if nobody waits and there is room still after the
  /// `steps` that are under way.
  bool invite(RequestId id, Count steps, Seconds now);
  /// The KV that it had room for is here.
  void land(RequestId id) { landed_.push_back(id); }
  /// The KV of a request that left unfinished is no longer needed here.
  void release(RequestId id);
  /// This round has gone to another rank.
  void forget(RequestId id) {
    kept_.drop(id);
    if (host_) host_->drop_context(id);
  }
  /// Its replica has crashed or is shut down, between iterations. It forgets its caches and gives
  /// up every request, with what that has generated, but for those whose KV is leaving for another
  /// pool. Nothing from before may then be landed or released.
  void fail(std::vector<RequestId>& lost);
  /// The same by plan, so those that run count as preempted.
  void evacuate(std::vector<RequestId>& unfinished);

  /// Whether the plan already leaves requests waiting, so that one more in line changes nothing.
  [[nodiscard]] bool ignores_arrivals() const {
    return limit_ != Limit::none && fleet_->engine.queue_order == QueueOrder::fcfs &&
           fleet_->engine.session_kv != SessionKv::keep;
  }
  [[nodiscard]] bool was_full_since(Seconds time) const { return last_full_ >= time; }
  /// In either tier.
  [[nodiscard]] Count cached_tokens(RequestId id) const {
    return cached_tokens(id, match(id).present);
  }
  /// When it must plan again, because a load from the host is done; never, if there is none.
  [[nodiscard]] Seconds next_load() const { return next_load_; }
  [[nodiscard]] bool holds_nothing() const;
  [[nodiscard]] bool is_decoding() const { return !decodes_.empty(); }
  [[nodiscard]] bool has_prompt_ready() const {
    return std::ssize(prompts_) > loading() || (sees_next() && obstacle() == Limit::none);
  }

  /// Chooses the work of the next iteration. `all_tokens` is this rank's alone. Adds to `invited`
  /// the requests whose KV it has made room for.
  const Batch& plan(Seconds now, bool holds_prompts, std::vector<RequestId>& invited);
  [[nodiscard]] const Batch& batch() const { return batch_; }

  /// For a plan that only decodes: how often it can repeat before a sequence reaches its milestone
  /// or finds no block, or a request is seen; and how much `cache_reads` grows each time.
  [[nodiscard]] Count repeats() const;
  [[nodiscard]] Seconds growth() const {
    return fleet_->cost->cache_reads(0, batch_.decodes, cache_.limited_growth());
  }

  /// Carries the plan out in each step, and adds the requests that leave to `departed`.
  void run(const Stretch& stretch, std::vector<RequestId>& departed);

 private:
  struct Prompt {
    RequestId id;
    /// Tokens to prefill, those already done, and those in the plan.
    Count tokens, done, planned = 0;
    /// When those that are done have come from the host, and the first prefix block that the GPUs
    /// lacked.
    Seconds loaded = 0;
    Count first_new_block = 0;
  };
  struct Decode {
    /// The clock at which it ends, fills a window or starts a chunk, whichever is next.
    Count milestone;
    RequestId id;
    /// Its context when the milestone was set, at the milestone, and at its end.
    std::int32_t since, until, last;

    /// Its context less the clock.
    [[nodiscard]] Count offset() const { return until - milestone; }

    friend bool operator>(const Decode& a, const Decode& b) {
      return a.milestone != b.milestone ? a.milestone > b.milestone : a.id > b.id;
    }
  };

  [[nodiscard]] Count running() const {
    return std::ssize(prompts_) + std::ssize(decodes_) + std::ssize(expected_);
  }
  [[nodiscard]] bool is_loading(const Prompt& prompt) const { return prompt.loaded >= next_load_; }
  [[nodiscard]] Count loading() const {
    return next_load_ < unbounded
               ? std::ranges::count_if(
                     prompts_, [&](const Prompt& one) { return is_loading(one); })
               : 0;
  }
  [[nodiscard]] const Request& request(RequestId id) const {
    return run_log_->workload.requests[id];
  }
  [[nodiscard]] PrefixCache::Prefix prefix(RequestId id) const {
    return shares_prefixes_ ? prefix_of(run_log_->workload, request(id)) : PrefixCache::Prefix{};
  }
  [[nodiscard]] Count final_context(RequestId id) const {
    return Count{request(id).input} + (role_.decodes ? request(id).output : 1);
  }

  /// Whether it must leave the KV of requests between their rounds alone.
  [[nodiscard]] bool is_newcomer(RequestId id) const {
    return fleet_->engine.session_kv == SessionKv::keep && run_log_->workload.round_of(id) == 0 &&
           run_log_->requests[id].preemptions == 0;
  }

  [[nodiscard]] Count context_of(RequestId id) const {
    return Count{request(id).input} + run_log_->requests[id].generated;
  }
  [[nodiscard]] bool sees_next() const {
    return !waiting_.empty() && waiting_.front().seen_at <= iterations_;
  }
  [[nodiscard]] PrefixCache::Match match(RequestId id) const {
    return shares_prefixes_ ? prefixes_.match(prefix(id)) : PrefixCache::Match{};
  }

  /// Given the leading blocks of its prefix that the GPUs have.
  [[nodiscard]] Count cached_tokens(RequestId id, Count present) const;
  HostCache* host() { return host_ ? &*host_ : nullptr; }
  void load(Prompt& prompt, Count tokens, Count present, Seconds now);
  void end_loads(Seconds now);

  void preempt_youngest();
  Count interrupt(const Decode& decode);
  /// What a sequence holds at its end.
  [[nodiscard]] Bytes final_size(RequestId id) const;
  /// How much of that is beyond the reserve as yet, if it ends at the context `last`.
  [[nodiscard]] Bytes beyond_reserve(Count context, Count last) const;
  [[nodiscard]] Bytes decodes_beyond_reserve(Count clock) const;
  [[nodiscard]] bool keeps_reserve(RequestId id, Count context, Count shared_tokens,
                                   Count clock) const;
  void count_final_size(RequestId id, double sign) {
    if (fleet_->engine.output_reserve > 0) final_sizes_ += sign * final_size(id);
  }
  void count_beyond_reserve(Count context, Count last, double sign) {
    if (reserve_summed_at_ >= 0) decodes_beyond_reserve_ += sign * beyond_reserve(context, last);
  }
  void expect(RequestId id, Count change);
  [[nodiscard]] bool has_room_for(RequestId id, Count context, Count shared_tokens,
                                  Count clock) const;
  [[nodiscard]] Count prompt_budget() const;
  /// What keeps the next in line waiting, other than the token budget.
  [[nodiscard]] Limit obstacle() const;
  [[nodiscard]] bool fits_budget(RequestId id, Count budget) const;
  void admit_next(Seconds now);
  void note_admission(RequestId id, Count cached, Count from_host, Seconds now);
  void plan_prompts(Count budget, Seconds now, std::vector<RequestId>& invited);
  void plan_chunk(Prompt& prompt, Count& budget);
  void start_decoding(RequestId id, Count context);
  Count stop_decoding(const Decode& decode);
  void reach_milestones(Seconds end, std::vector<RequestId>& departed);
  void speculate(const Speculation& speculation, Seconds end, std::vector<RequestId>& departed);
  void decode_or_depart(RequestId id, Count context, Seconds now, std::vector<RequestId>& departed);
  void finish_chunks(Seconds start, Seconds end, std::vector<RequestId>& departed);
  void let_go(RequestId id, Count computed_tokens);
  void release_prefix(RequestId id, Count computed_tokens);
  void evict_idle(Count clock);

  const Fleet* fleet_;
  Role role_;
  RunLog* run_log_;
  Activity* activity_;
  bool shares_prefixes_;

  Queue waiting_;
  /// Requests that hold blocks while their KV is on its way here, and those of them that have it.
  std::vector<RequestId> expected_, landed_;
  /// How many hold blocks while it is on its way out.
  Count leaving_ = 0;
  std::vector<Prompt> prompts_;
  /// A heap, with the nearest milestone first.
  std::vector<Decode> decodes_, speculating_;
  /// Decode steps so far, and iterations of any kind.
  Count clock_ = 0, iterations_ = 0;
  /// Where the engine has a reserve: of all that run, and what those expected have beyond it.
  Bytes final_sizes_ = 0, expected_beyond_reserve_ = 0;
  /// What those that decode have beyond it: exact in the iteration when it was summed, and since
  /// contexts only grow, an upper bound after that.
  mutable Bytes decodes_beyond_reserve_ = unbounded;
  mutable Count reserve_summed_at_ = -1;
  PagedCache cache_;
  PrefixCache prefixes_;
  KeptContexts kept_;
  /// Tokens of the last request preempted whose blocks nobody has taken yet.
  Count remnant_ = 0;
  std::optional<HostCache> host_;
  /// The link from the host takes loads in turn: when it is done with all, and with the next.
  Seconds link_free_ = 0, next_load_ = unbounded;

  std::optional<BatchGaps> gaps_;

  Batch batch_;
  Limit limit_ = Limit::none;
  Seconds last_full_ = -unbounded;
};

}  // namespace isopleth::serving
