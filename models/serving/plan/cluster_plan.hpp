// The replicas that an architecture calls for: for each pool, its GPUs, what they hold, and what an
// iteration costs on them.
#pragma once

#include <memory>

#include "models/serving/plan/sources.hpp"

namespace isopleth::serving {

/// One pool's kind of replica. Its cost points into it, so it stays where it is made.
struct PoolPlan {
  const char* name = "";
  /// Null where the shared parameters say everything.
  const PoolParameters* own = nullptr;
  /// Its memory includes the draft's. Where there is an `ffn`, it is the rest of the LLM.
  Deployment main{};
  std::optional<Deployment> draft{}, ffn{};

  Role role{};
  EngineDefaults defaults{};
  Constants constants{};
  Count max_sequences = 0;
  /// Zero without graphs.
  double graph_tokens = 0;
  MemoryBudget memory{};
  std::optional<MemoryBudget> ffn_memory{};
  std::optional<IterationCost> cost{};

  [[nodiscard]] OwnLimits limits(const Point& point) const {
    return own != nullptr ? own->limits(point) : OwnLimits{};
  }
  [[nodiscard]] Count ffn_gpus() const { return ffn ? ffn->layout.gpus() : 0; }
  [[nodiscard]] Count gpus() const { return main.layout.gpus() + ffn_gpus(); }
  [[nodiscard]] Count coupled_ranks() const {
    return ffn ? main.layout.attention_dp : main.coupled_ranks();
  }
};

/// What one GPU of a pool attains towards another pool, where `gpus` work together in all.
Link link_between(const Deployment& from, const Deployment& to, Count gpus,
                  const Constants& constants);

class ClusterPlan {
 public:
  /// `sources` must outlive it.
  ClusterPlan(const Sources& sources, const Point& point);

  /// `fitted`, if given, replaces the profile on GPUs of the same
  /// architecture as `gpu`.
  void cost_iterations(const Point& point, const std::vector<double>* fitted = nullptr);

  /// Follows a change in the load stage's parameters. Sampling takes room for every sequence, and
  /// the contexts say which stage is tightest.
  void divide_memory(const Point& point);

  /// Rules the outcome out, and says so, if a layout cannot run or its weights do not fit.
  bool rules_out(const Point& point, Outcome& outcome) const;

  /// The pool that decodes, and prefills too unless there is one for that.
  [[nodiscard]] const PoolPlan& decode() const { return *pools_.front(); }
  /// These may be null.
  [[nodiscard]] const PoolPlan* prefill() const { return prefill_; }
  [[nodiscard]] const PoolPlan* tail() const { return tail_; }
  [[nodiscard]] const std::vector<std::unique_ptr<PoolPlan>>& pools() const { return pools_; }

  [[nodiscard]] Count replicas(const Point& point, const PoolPlan& pool) const;
  [[nodiscard]] Engine engine(const Point& point, const PoolPlan& pool) const;
  [[nodiscard]] FleetSize size(const Point& point) const;
  /// Those that replicas use.
  [[nodiscard]] Count gpus(const FleetSize& size) const;
  [[nodiscard]] Count gpus(const Point& point) const { return gpus(size(point)); }

  /// Of one kind of GPU, with those that packing into nodes leaves idle.
  struct Rent {
    Count gpus = 0;
    Dollars per_hour = 0;
  };
  /// The first is of the GPUs that decode.
  [[nodiscard]] std::vector<Rent> rents(const Point& point, const FleetSize& size) const;

  /// As in `SetupSources`.
  [[nodiscard]] Count context_limit(const Point& point) const;

 private:
  PoolPlan& add_pool(const Point& point, const char* name, const PoolParameters* own,
                     const Layout& layout, const Llm& llm);
  void add_ffn(const Point& point, PoolPlan& pool);
  bool lacks_room_for_context(const Point& point, const PoolPlan& pool, Outcome& outcome) const;
  Deployment deploy(const Point& point, const Llm& llm, const Quantization& formats, const Gpu& gpu,
                    const Layout& layout);

  const Inputs& in_ = declarations().in;
  const Sources& sources_;
  Quantization formats_;
  Speculation speculation_;
  std::vector<std::unique_ptr<PoolPlan>> pools_;
  const PoolPlan* prefill_ = nullptr;
  const PoolPlan* tail_ = nullptr;
  std::optional<Infeasible> infeasible_;
};

}  // namespace isopleth::serving
