// Prompts that reach a replica by the clock. An iteration takes all that came during the one before
// it, as far as the token budget goes, so this is a queue with one server that serves in bulk.
#pragma once

#include <array>
#include <vector>

#include "models/serving/analytic/estimate.hpp"
#include "models/serving/analytic/service.hpp"

namespace isopleth::serving {

struct PromptArrivals {
  double rate = 0;
  /// As `Pattern::gap_variance`.
  double variance = 1;
  /// Where a run or a crowd is too small to build a long queue, the queue is no longer than with
  /// this share of the capacity to spare.
  double least_slack = 0;
  /// The most that can come together.
  double most = unbounded;
};

/// A pass is the iterations that carry a prompt: one, unless it is cut into chunks.
struct PromptFlow {
  /// Those that get through in a second, and the share of the capacity that they are.
  double rate = 0, use = 0;
  /// The prompts in the mean pass, and its length.
  double together = 1;
  Seconds pass = 0;
  /// What a prompt adds to the others' decoding, and the steps that they take beside it.
  Seconds extra = 0;
  double steps_beside = 0;
  /// The passes that follow a prompt's own without a break.
  double run = 0;

  /// The chances that a new prompt finds a pass under way, and that it finds no room in the next.
  double under_way = 0, crowded = 0;
  /// Its waits: until it is seen, at most for the step or the pass under way, and on average for
  /// the prompts ahead.
  Seconds unseen = 0, step_found = 0, pass_found = 0, ahead = 0;
  /// What other prompts add to its pass, if it found a step and if it found a pass.
  Seconds sharing_after_step = 0, sharing_after_pass = 0;
  /// Its own pass, and all until its first token.
  Seconds prefill = 0, total = 0;
};

class PromptQueue {
 public:
  /// Beside the other requests of `step`. `model` must outlive it.
  PromptQueue(const ServiceModel& model, const Step& step);

  /// For each of the model's kinds of prompt, with no other in its pass.
  [[nodiscard]] std::span<const Seconds> alone() const { return alone_; }
  /// Of a pass with this many prompts, or as many as fit.
  [[nodiscard]] Seconds pass_of(double prompts) const;
  /// When some are always waiting: the time for each, and the length of an iteration.
  [[nodiscard]] Seconds each() const { return each_; }
  [[nodiscard]] Seconds full_iteration() const { return full_iteration_; }
  [[nodiscard]] double chunks() const { return chunks_; }

  [[nodiscard]] PromptFlow flow(const PromptArrivals& arrivals) const;
  /// Adds the times to a first token, as this share and this much later.
  void add_latencies(Mixture& latencies, const PromptFlow& flow, double share, Seconds later) const;

 private:
  struct Rung {
    double prompts = 1;
    Seconds pass = 0;
  };

  [[nodiscard]] Rung price(double prompts, double room) const;
  [[nodiscard]] const Rung& fullest() const { return ladder_.at(rungs_ - 1); }
  void add_waits(PromptFlow& flow, const PromptArrivals& arrivals, double busy) const;

  const ServiceModel& model_;
  Step step_;
  std::vector<Seconds> alone_;
  /// Of a lone prompt: its iterations, how long it takes to leave a pipeline, the variance of its
  /// pass, and how long it holds a newcomer up as a random moment finds it.
  double chunks_ = 0;
  Seconds drain_ = 0;
  double variance_ = 0;
  Seconds found_ = 0;
  /// Passes are priced at a few sizes from one prompt to the most, and taken as linear between.
  std::array<Rung, 6> ladder_{};
  std::size_t rungs_ = 1;
  Seconds each_ = 0, full_iteration_ = 0;
};

}  // namespace isopleth::serving
