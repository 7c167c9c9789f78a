// One forward pass of a deployment's GPUs: for each kernel its measured time, or a roofline at the
// rates that a profile attains; and then the collectives.
#pragma once

#include "models/serving/constants.hpp"
#include "models/serving/cost/measured_kernels.hpp"
#include "models/serving/cost/power.hpp"
#include "models/serving/cost/work.hpp"

namespace isopleth::serving {

/// Where the time of an iteration goes.
struct StepParts {
  Seconds weights = 0, cache = 0, compute = 0, network = 0, overhead = 0, ffn_pool = 0, draft = 0;

  [[nodiscard]] Seconds total() const {
    return weights + cache + compute + network + overhead + ffn_pool + draft;
  }
  void add(const StepParts& other, double times);
};

/// The time that attention takes for one decoding sequence.
struct CacheReads {
  Seconds per_state = 0, per_key = 0;
  PerWindow<Seconds> per_limited_key{};
};

/// The deployment's fabric with a profile's latencies, and its efficiencies too.
Fabric with_latency(Fabric fabric, const Constants& constants);
Fabric as_attained(const Fabric& fabric, const Constants& constants);

class ForwardPassCost {
 public:
  /// `deployment` must outlive the cost.
  ForwardPassCost(const Deployment& deployment, const Constants& constants);

  [[nodiscard]] const Deployment& deployment() const { return *deployment_; }
  [[nodiscard]] const Constants& constants() const { return constants_; }
  /// Null without tables.
  [[nodiscard]] const MeasuredKernels* measured() const { return deployment_->measured.get(); }

  /// For the `tokens` of the busiest rank, of `all_tokens`: all but attention and `dispatch`.
  [[nodiscard]] StepParts layers(double tokens, double all_tokens) const;
  /// To the experts on other ranks, and back.
  [[nodiscard]] Seconds dispatch(double tokens) const;
  /// What that takes more across nodes, unless kernels such as DeepEP's drive the cards themselves.
  [[nodiscard]] Seconds library_delay() const;
  /// The buffer of one GPU in each of those exchanges, with the part that stays.
  [[nodiscard]] Bytes dispatched_bytes(double tokens) const;
  /// The vocabulary projection.
  [[nodiscard]] StepParts head(double tokens) const;

  /// The products of a rank with `tokens`, of which it samples some, along a token's path.
  [[nodiscard]] Usage usage(double tokens, double all_tokens, double sampled) const;

  /// With this many `queries` for each sequence.
  [[nodiscard]] CacheReads cache_reads(double queries) const;
  /// For `tokens` of a prompt that follow `before` others.
  [[nodiscard]] Seconds prompt_attention(double before, double tokens) const;

 private:
  struct Rates {
    BytesPerSecond bytes;
    FlopsPerSecond flops;
  };

  /// The last two are factors on streaming, for weights of over four bits and for the others.
  [[nodiscard]] Rates rates_for(const Weights& weights, double wide_streaming,
                                double four_bit_streaming) const;
  static void add_kernel(StepParts& parts, const Kernel& kernel, const Rates& rates,
                         Seconds measured = 0);

  const Deployment* deployment_;
  Constants constants_;
  Routing routing_;
  Exchanges exchanges_;
  Rates dense_, experts_, head_, attention_;
  Seconds small_kernels_;
  /// To move activations: for each token of a rank, and for each that comes to an expert.
  Seconds between_products_, routing_each_;
};

}  // namespace isopleth::serving
