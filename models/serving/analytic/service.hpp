// How a replica serves one request, on average, while it is serving others. Prefill interrupts
// decoding: a token takes a decode step, plus its share of the extra time that other requests'
// prompts add to iterations.
#pragma once

#include <span>
#include <vector>

#include "models/serving/analytic/occupancy.hpp"
#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// The other requests on the replica, where each sends its prompt as another ends.
struct OtherRequests {
  double others = 0;
  /// The iterations over which their prompts are spread: few, where they move as a wave.
  double phases = unbounded;
  /// The iterations that each spends between its answer and its next prompt's turn.
  double away = 0;
  /// Prompt tokens computed again after preemption, for each computed once.
  double rework = 0;
  /// The share of them that have begun.
  double begun = 1;
};

/// An iteration that only decodes.
struct Step {
  Batch batch{};
  Seconds time = 0;
};

struct Service {
  Step step{};
  /// Other prompts for each iteration.
  double density = 0;
  /// What a prompt adds to the iterations of the others: the mean, and the mean square.
  Seconds extra = 0;
  double extra_squared = 0;

  /// The iterations that carry its prompt, by kind of prompt and on average; and before them, those
  /// that it waits through.
  std::vector<Seconds> prefills{};
  Seconds prefill = 0;
  Seconds wait = 0;
  /// Other prompts in its iterations, and in those that it waits through.
  double fellows = 0;
  double ahead = 0;
  /// From its first token to its last.
  Seconds decode = 0;

  [[nodiscard]] Seconds total() const { return wait + prefill + decode; }
};

/// The requests that a replica can have in its batches at once, and what stops more.
struct BatchSlots {
  double count = 0;
  Limit limit = Limit::none;
};

/// Prompts with about as many tokens to compute.
struct PromptKind {
  double share = 0;
  double tokens = 0;
  Seconds attention = 0;
};

/// The prompt tokens of one iteration.
struct PromptWork {
  /// The ranks that have any, and the tokens of them all.
  double ranks = 1;
  double all_tokens = 0;
  /// On the busiest.
  double prompts = 1;
  double tokens = 0;
  Seconds attention = 0;
};

/// In steps: how long prompts gather for one iteration, and the mean prompt's wait.
struct Holding {
  double gathering = 0, wait = 0;
};

class ServiceModel {
 public:
  /// `fleet` and `lengths` must outlive it.
  ServiceModel(const Fleet& fleet, const Lengths& lengths, const Reuse& reuse);

  [[nodiscard]] const Fleet& fleet() const { return fleet_; }
  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  [[nodiscard]] const Occupancy& occupancy() const { return occupancy_; }
  [[nodiscard]] const BatchSlots& places() const { return places_; }
  /// As in `Occupancy`, but for a replica, and as if its cache had no end where another limit binds
  /// first.
  [[nodiscard]] double places_at_first() const;
  [[nodiscard]] double preemptions() const {
    return is_cache_bound() ? occupancy_.preemptions() : 0;
  }
  [[nodiscard]] double preempted() const {
    return is_cache_bound() ? ranks_ * occupancy_.preempted() : 0;
  }
  [[nodiscard]] double rework() const { return is_cache_bound() ? occupancy_.rework() : 0; }
  /// Whether another pool has computed its prompts.
  [[nodiscard]] bool is_brought() const { return is_brought_; }
  [[nodiscard]] bool is_chunked() const { return is_chunked_; }

  /// What is left to compute of prompts: by kind, and on average.
  [[nodiscard]] std::span<const PromptKind> prompts() const { return prompts_; }
  [[nodiscard]] const PromptKind& mean_prompt() const { return mean_prompt_; }
  /// How many more tokens than the mean the busiest of `ranks` has, with this many prompts on each.
  [[nodiscard]] double straggle(double ranks, double prompts) const;

  /// Their chunks are at different depths of their prompts: the deepest's attention over the
  /// mean's.
  [[nodiscard]] static double deepest_chunk(double ranks, double chunks) {
    return 1 + (1 - 1 / chunks) * (ranks - 1) / (ranks + 1);
  }
  /// The most that a rank has of prompts that take the places of answers, which end at random.
  [[nodiscard]] double most_by_chance(double prompts) const;

  [[nodiscard]] Step step(double on_replica) const;
  /// Of a rank's token budget, what these decodes leave, and what a queue of prompts fills of that.
  [[nodiscard]] double room(double decodes) const;
  [[nodiscard]] double filled(double room) const;
  /// The share of the decodes that go on while this many ranks have prompts.
  [[nodiscard]] double decoding_beside(double ranks) const;
  /// With all of the step's requests but one.
  [[nodiscard]] Seconds iteration(const Step& step, const PromptWork& work) const;
  /// In iterations: how widely the wait to be seen is spread, since it is a whole number of them.
  [[nodiscard]] double unseen_spread() const;
  /// For ranks that hold prompts until each has one, where `density` come in a step.
  [[nodiscard]] Holding holding(double running, double density) const;

  [[nodiscard]] Service serve(const OtherRequests& crowd) const;

 private:
  struct Sharing;

  [[nodiscard]] bool is_cache_bound() const {
    return places_.limit == Limit::kv_capacity && places_.count > 1 && lengths_.steps() > 0;
  }
  [[nodiscard]] BatchSlots find_places() const;
  [[nodiscard]] Service serve_brought(const OtherRequests& crowd) const;
  [[nodiscard]] Sharing share_iterations(double requests, double phases, double tokens,
                                         double chunks, double room) const;
  void price_prefills(Service& service, const Sharing& sharing, double scale) const;

  const Fleet& fleet_;
  const Lengths& lengths_;
  Occupancy occupancy_;
  double ranks_;
  bool is_chunked_, is_brought_;
  std::vector<PromptKind> prompts_;
  PromptKind mean_prompt_{.share = 1};
  /// In deviations, how far the greatest of the ranks' draws passes the mean.
  double slowest_rank_;
  double prompt_deviation_ = 0, longest_prompt_ = 0;
  BatchSlots places_;
};

}  // namespace isopleth::serving
