// A decode step as the resources that it needs, at the datasheet's rates. Needs add up within a
// resource. If the resources overlap perfectly the step takes the longest of their times, and if
// they never do it takes the sum.
#pragma once

#include <array>
#include <string_view>

#include "models/serving/cost/memory.hpp"
#include "models/serving/cost/work.hpp"

namespace isopleth::serving {

enum Wall : std::uint8_t { hbm_wall, compute_wall, bandwidth_wall, message_wall };
inline constexpr auto wall_names = enum_names<Wall>({{hbm_wall, "hbm"},
                                                     {compute_wall, "compute"},
                                                     {bandwidth_wall, "network_bandwidth"},
                                                     {message_wall, "network_latency"}});

/// Of the busiest GPU; with a pipeline, of one GPU in each stage together.
struct Resources {
  Bytes weight_bytes = 0;
  Bytes cache_bytes = 0;
  Flops flops = 0;
  Bytes network_bytes = 0;
  double messages = 0;
  /// By `Wall`.
  std::array<Seconds, wall_names.size()> times{};

  [[nodiscard]] Wall binding() const;
  [[nodiscard]] Seconds optimistic() const { return times.at(binding()); }
  [[nodiscard]] Seconds pessimistic() const;
};

/// An LLM, or its draft, and what its GPUs send one another.
struct Pass {
  Deployment deployment{};
  Exchanges exchanges{};
};

/// A step in which every request has the same context. With drafts, it is a pass of the draft for
/// each of them, and one of the LLM that checks them all.
struct DecodeStep {
  const Pass& main;
  const Pass& draft;
  Count drafts;
  double context;

  /// Requests on the busiest rank.
  [[nodiscard]] double on_a_rank(double concurrency) const;
  /// The same, over the ranks that step together.
  [[nodiscard]] double in_step(double concurrency) const;

  [[nodiscard]] Resources resources(double concurrency) const;

  /// For each wall, the least concurrency at which it is the one that binds; NaN if it never is.
  [[nodiscard]] std::array<double, wall_names.size()> first_binds() const;

 private:
  /// `each` tokens of every request go through it together.
  void add_pass(const Pass& pass, double concurrency, double each, Resources& needs) const;
};

}  // namespace isopleth::serving
