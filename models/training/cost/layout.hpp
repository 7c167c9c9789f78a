// How one island's GPUs share the work. Ranks are numbered with tensor ranks adjacent, then
// context, then data, then pipeline, so that the most talkative groups sit closest together.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>

#include "models/machine/placement.hpp"
#include "models/training/cost/memory_options.hpp"
#include "models/training/cost/setup.hpp"
#include "models/training/cost/times.hpp"
#include "models/training/cost/tuning.hpp"
#include "models/training/reasons.hpp"

namespace isopleth::training {

enum class Schedule { one_forward_one_backward, interleaved, gpipe, zero_bubble, dualpipe };
inline constexpr auto schedule_names =
    enum_names<Schedule>({{Schedule::one_forward_one_backward, "1f1b"},
                          {Schedule::interleaved, "interleaved"},
                          {Schedule::gpipe, "gpipe"},
                          {Schedule::zero_bubble, "zero_bubble"},
                          {Schedule::dualpipe, "dualpipe"}});

enum class Sharding { ddp, zero1, zero2, zero3, hsdp };
inline constexpr auto sharding_names = enum_names<Sharding>({{Sharding::ddp, "ddp"},
                                                             {Sharding::zero1, "zero1"},
                                                             {Sharding::zero2, "zero2"},
                                                             {Sharding::zero3, "zero3"},
                                                             {Sharding::hsdp, "hsdp"}});

enum class Recompute { none, selective, full, per_op };
inline constexpr auto recompute_names = enum_names<Recompute>({{Recompute::none, "none"},
                                                               {Recompute::selective, "selective"},
                                                               {Recompute::full, "full"},
                                                               {Recompute::per_op, "per_op"}});

struct Layout {
  Fabric fabric{};
  Count tp = 1, cp = 1, pp = 1, ep = 1;
  /// Zero where it follows from `tp`.
  Count etp = 0;
  /// The islands that one pipeline runs through, with `pp` stages in each.
  Count wan_pp = 1;
  Count seq_len = 1, micro_batch = 1;
  /// Of the documents packed into a sequence; zero where it is one document.
  Count document_len = 0;
  bool sequence_parallel = false;
  bool flash_attention = true;
  std::optional<Framework> framework{};
  Recompute recompute = Recompute::none;
  NumberFormat precision = NumberFormat::bf16;
  Tuning tuning{};
  /// Empty where the profile says.
  std::optional<double> routing_skew{};
  MemoryOptions memory{};

  [[nodiscard]] Count stages() const { return pp * wan_pp; }
  [[nodiscard]] Count stage_gpus() const { return fabric.gpus / pp; }
  [[nodiscard]] Count dp() const { return stage_gpus() / (tp * cp); }

  /// Unless told, each expert is split over the tensor ranks that expert parallelism has not taken.
  [[nodiscard]] Count expert_tp() const {
    if (etp > 0) return etp;
    return tp == 1 ? 1 : std::gcd(tp, stage_gpus() / ep);
  }

  [[nodiscard]] RankGroup tensor_group() const { return {tp, 1}; }
  [[nodiscard]] RankGroup context_group() const { return {cp, tp}; }
  [[nodiscard]] RankGroup pipeline_group() const { return {pp, stage_gpus()}; }
  [[nodiscard]] RankGroup expert_group() const { return {ep, expert_tp()}; }

  /// Unless told, the plain all-to-all, but not between nodes, which it would send each token to
  /// once for every expert.
  [[nodiscard]] Dispatcher dispatcher() const {
    if (tuning.dispatcher) return *tuning.dispatcher;
    return nodes_spanned(fabric, expert_group()) > 1 ? Dispatcher::deepep : Dispatcher::alltoall;
  }

  /// The ranks that hold the same weights: data and context ranks alike.
  [[nodiscard]] RankGroup replicas() const { return {stage_gpus() / tp, tp}; }
  [[nodiscard]] RankGroup expert_replicas() const {
    const Count one_copy = ep * expert_tp();
    return {stage_gpus() / one_copy, one_copy};
  }

  /// Chooses the GPUs to take of each rack, once the ways of dividing the work are set.
  void place() {
    if (!fabric.machine.is_rack()) return;
    place_in_racks(fabric, {tp, ep * expert_tp(), tp * cp, std::max<Count>(1, stage_gpus())});
  }

  [[nodiscard]] Count longest_document() const {
    return document_len > 0 ? std::min(document_len, seq_len) : seq_len;
  }
  /// Tokens of a micro-batch on one context rank.
  [[nodiscard]] double tokens() const { return real(micro_batch) * real(seq_len) / real(cp); }
  /// Those whose norms and residuals one GPU computes.
  [[nodiscard]] double own_tokens() const {
    return sequence_parallel ? tokens() / real(tp) : tokens();
  }
};

/// How micro-batches flow through the stages, and how replicas divide the state.
struct Strategy {
  Schedule schedule = Schedule::one_forward_one_backward;
  /// Chunks of layers in a stage: `vpp` where the schedule interleaves, else 1.
  Count chunks = 1;
  Sharding sharding = Sharding::ddp;
  /// The replicas that share one copy of whatever is sharded.
  Count shard_group = 1;

  /// Whether micro-batches enter at both ends, so that each GPU holds two stages.
  [[nodiscard]] bool is_two_way() const { return schedule == Schedule::dualpipe; }
};

/// A strategy as it is asked for.
struct StrategyChoice {
  std::optional<Schedule> schedule;
  Count vpp = 1;
  Sharding sharding = Sharding::ddp;
  std::optional<Count> shard_group;
};

/// Fills in what the choice leaves open, and drops what the layout makes moot.
Strategy strategy_for(const Layout& layout, const StrategyChoice& choice);

/// An interleaved schedule sends a whole round of micro-batches through each chunk in turn.
inline double fewest_micro_batches(const Strategy& strategy, const Layout& layout) {
  if (strategy.is_two_way()) return 2 * real(layout.stages());
  return strategy.chunks > 1 ? real(layout.stages()) : 1;
}

/// False where one stage has both ends of an LLM whose tables are tied.
inline bool has_own_embedding(const Setup& setup, const Layout& layout) {
  return layout.stages() > 1 || !setup.llm.tied_embeddings;
}

std::optional<Infeasible> why_infeasible(const Layout& layout, const Setup& setup);
std::optional<Infeasible> why_infeasible(const Strategy& strategy, const Layout& layout,
                                         const Setup& setup);

}  // namespace isopleth::training
