// The one iteration cost of the closed form and events: how passes over micro-batches, a draft's
// passes and the host's share add up.
//
// With a pipeline, an iteration is a round in which every sequence passes through every stage once,
// in up to `pp` micro-batches.
#pragma once

#include <optional>

#include "models/serving/cost/forward_pass.hpp"
#include "models/serving/cost/iteration_timing.hpp"
#include "models/serving/cost/memory.hpp"
#include "models/serving/cost/speculation.hpp"

namespace isopleth::serving {

/// What the busiest rank does in one iteration.
struct Batch {
  double decodes = 0;
  double prompts = 0;
  double prompt_tokens = 0;
  /// Over all the ranks that step together. A decode counts as one, whatever it drafts.
  double all_tokens = 0;
  /// From `IterationCost::cache_reads` and `prompt_attention`.
  Seconds cache_reads = 0;
  Seconds prompt_attention = 0;
};

struct Batching {
  /// For one micro-batch of one rank.
  double max_tokens = unbounded;
  /// Larger decode steps run without a graph, and all do where this is zero.
  double graph_tokens = usual_graph_tokens;
  /// Whether a batch is halved, so that one half computes while the other is at the experts.
  bool two_batch_overlap = false;
};

struct Drafter {
  ForwardPassCost pass;
  Speculation speculation;
};

/// GPUs that run a replica's FFNs, for its ranks that run all else.
struct FfnPool {
  ForwardPassCost pass;
  double micro_batches = 1;
  /// For each GPU, on either side.
  Link attention_link{}, ffn_link{};
};

/// The shares of a step in which each side waits for the other.
struct Bubbles {
  double attention = 0, ffn = 0;
};

/// Graphs are captured for 1, 2, 4 and multiples of 8 sequences; a batch is padded to the next.
double graph_size(double sequences);

class IterationCost {
 public:
  IterationCost(const ForwardPassCost& pass, const Batching& batching,
                std::optional<Drafter> drafter = {}, const std::optional<FfnPool>& ffn = {});

  /// Null without a drafter.
  [[nodiscard]] const Speculation* speculation() const {
    return drafter_ ? &drafter_->speculation : nullptr;
  }
  /// What a decoding sequence takes of the token budget.
  [[nodiscard]] Count decode_tokens() const {
    return drafter_ ? 1 + drafter_->speculation.drafts() : 1;
  }

  /// For decoding sequences whose contexts sum to `keys`, and what they attend to in the windows of
  /// the LLM and its draft to `limited_keys`.
  [[nodiscard]] Seconds cache_reads(double sequences, double keys,
                                    const InWindows& limited_keys) const {
    return reads_.per_state * sequences + reads_.per_key * keys +
           reads_.per_limited_key.total(limited_keys);
  }
  /// For one sequence.
  [[nodiscard]] Seconds cache_reads(double context) const {
    return reads_.per_state + reads_.per_key * context +
           reads_.per_limited_key.total(
               [&](const Window& window) { return window.attended(context); });
  }

  /// For `tokens` of a prompt that follow `before` others.
  [[nodiscard]] Seconds prompt_attention(double before, double tokens) const {
    return pass_.prompt_attention(before, tokens) +
           (drafter_ ? drafter_->pass.prompt_attention(before, tokens) : 0);
  }

  [[nodiscard]] IterationTiming timing(const Batch& batch) const {
    return break_down(batch).timing;
  }
  [[nodiscard]] Seconds time(const Batch& batch) const {
    return timing(batch).with(batch.cache_reads);
  }
  [[nodiscard]] StepParts parts(const Batch& batch) const;
  [[nodiscard]] Bubbles bubbles(const Batch& batch) const;

  /// Of all the GPUs that step together: with nothing to do, and what an iteration that takes
  /// `time` adds to that.
  [[nodiscard]] Watts idle_power() const;
  [[nodiscard]] Joules energy(const Batch& batch, Seconds time) const;

  /// A prompt that fills several micro-batches leaves the last stage after its round has ended.
  [[nodiscard]] Seconds drain(double prompt_tokens, Seconds round) const;

  [[nodiscard]] bool has_tables() const {
    return pass_.measured() != nullptr || (ffn_ && ffn_->pass.measured() != nullptr);
  }
  /// Adds the measured kernels that this batch takes beyond their tables, when its prompts end at
  /// `longest_prompt`.
  void name_extrapolated(const Batch& batch, double longest_prompt,
                         std::vector<std::string>& names) const;

 private:
  /// One of the like micro-batches of an iteration.
  struct Piece {
    /// How many of them a GPU takes in turn, and for how many a round waits at the head.
    double times, head_times;
    double decodes;
    /// With drafts and padding: through the layers, over all ranks, and through the head.
    double tokens, all_tokens, sampled;
    /// Its shares of the batch's attention.
    double of_reads, of_prompts;
    bool is_graph;
  };
  struct Breakdown {
    /// Of the ranks' own work, less `reads`.
    StepParts parts{};
    Line reads{};
    Seconds ffn_work = 0;
    IterationTiming timing{};
  };

  /// Those that step together.
  [[nodiscard]] double ranks() const {
    return real(ffn_ ? pass_.deployment().layout.attention_dp : pass_.deployment().coupled_ranks());
  }
  [[nodiscard]] double ways_of(double tokens) const;
  [[nodiscard]] Piece piece_of(const Batch& batch) const;
  [[nodiscard]] double mean_context(const Batch& batch) const {
    return batch.cache_reads / (batch.decodes * reads_.per_key);
  }
  [[nodiscard]] Line reads_of(const Batch& batch, const Piece& piece, Seconds& holds_to) const;
  [[nodiscard]] Seconds dispatch_in(const ForwardPassCost& pass, double tokens) const;
  [[nodiscard]] Seconds drafting(const Batch& batch) const;
  [[nodiscard]] Seconds launches(const Batch& batch, const Piece& piece) const;
  [[nodiscard]] AfLayerTimes relay_of(const Piece& piece, const Line& attention) const;
  [[nodiscard]] Breakdown break_down(const Batch& batch) const;

  ForwardPassCost pass_;
  Batching batching_;
  std::optional<Drafter> drafter_;
  std::optional<FfnPool> ffn_;
  CacheReads reads_;
};

}  // namespace isopleth::serving
