#include "models/serving/floor/triage.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/core.h>

namespace isopleth::serving {
namespace {

struct Suspect {
  const char* name;
  const char* where_to_look;
  /// What a stack like the profile's loses there, beyond the floor.
  double excess_ms;
};

struct FloorMetrics {
  const ModelSpec& spec;
  const Outcome& floor;

  double operator()(const char* name) const { return floor.metrics.at(spec.metric_index(name)); }
};

/// What not even the profile explains is laid on a missing graph, if that would give such a step.
/// Else it goes to the least certain part: any network between nodes, and else the host.
std::vector<Suspect> rank_suspects(const FloorMetrics& metric, double measured_ms,
                                   double threshold) {
  const double overhead = metric("expected_overhead_ms");
  const double network = metric("expected_network_ms");
  const double draft = metric("expected_draft_ms");
  const double expected = metric("expected_step_ms");
  const bool looks_eager = std::abs(metric("expected_eager_ms") / measured_ms - 1) <= threshold;
  const double unexplained = looks_eager ? 0 : measured_ms - expected;
  const bool crosses_nodes = metric("nodes") > 1;
  std::vector<Suspect> suspects = {
      {"host",
       "gaps between kernels in a timeline: launches, scheduling, and prefills mixed into the "
       "measurement",
       overhead + (crosses_nodes ? 0 : unexplained)},
      {"collectives",
       crosses_nodes ? "the network between the nodes: whether collectives use RDMA and every "
                       "card, and at what latency"
                     : "the collectives: their algorithm, and ranks that wait for one another",
       (crosses_nodes ? unexplained : 0) + network - metric("network_bandwidth_ms") -
           metric("network_latency_ms")},
      {"kernels",
       metric("kv_read_bytes") > metric("weight_read_bytes")
           ? "the rate that the attention kernels attain"
           : "the rate that the matrix products attain",
       expected - overhead - network - draft - metric("hbm_ms") - metric("compute_ms")}};
  if (draft > 0)
    suspects.push_back(
        {"draft", "the passes of the draft, and the host's work between them", draft});
  if (looks_eager) {
    suspects.push_back(
        {"graphs",
         "whether the step replays a CUDA graph, since it takes about as long as one without",
         measured_ms - expected});
  }
  std::ranges::stable_sort(suspects, std::greater{}, &Suspect::excess_ms);
  return suspects;
}

}  // namespace

Triage triage(const ModelSpec& spec, const Outcome& floor, double measured_ms, double threshold) {
  const FloorMetrics metric{spec, floor};
  const double least = metric("floor_max_ms");
  const double sum = metric("floor_sum_ms");
  const std::string& wall = spec.bottlenecks.at(floor.bottleneck);

  Triage result{.position = (measured_ms - least) / (sum - least)};
  result.overlap = std::clamp(1 - result.position, 0.0, 1.0);
  result.residual = std::max(0.0, 1 - sum / measured_ms);
  const auto conclude = [&](const char* verdict, std::string advice) {
    result.verdict = verdict;
    result.advice = std::move(advice);
    return result;
  };
  // The printed floor, typed back in, is not below the floor.
  constexpr double rounding = 1e-3;
  if (measured_ms < least * (1 - rounding)) {
    return conclude(
        "below_floor",
        "No engine is this fast, so the description is wrong. Check concurrency, context_len, the "
        "dtypes and the layout, and whether routing is skewed. With drafts, give the time between "
        "steps and not TPOT.");
  }
  if (1 - least / measured_ms <= threshold) {
    return conclude("near_floor", fmt::format("Leave the profiler closed: at most {:.0f}% is to be "
                                              "gained. To go faster, move the {} wall "
                                              "with another layout, dtype or GPU.",
                                              100 * std::max(0.0, 1 - least / measured_ms), wall));
  }
  if (result.residual <= threshold) {
    return conclude(result.position <= 1 ? "between_floors" : "near_sum",
                    fmt::format("Leave the profiler closed: the resources explain the step. Hiding "
                                "the others behind {} would gain "
                                "up to {:.3g} ms.",
                                wall, std::min(measured_ms, sum) - least));
  }

  const double expected = metric("expected_step_ms");
  if (1 - expected / measured_ms <= threshold) {
    const bool waits_for_host = metric("expected_eager_ms") <= expected * (1 + rounding) &&
                                metric("expected_overhead_ms") > expected / 2;
    return conclude(
        "normal",
        fmt::format("Leave the profiler closed: this is normal for a stack like the "
                    "profile's, which takes {:.3g} ms. The {:.3g} ms beyond the sum of "
                    "the resources are its ordinary overheads.{}",
                    expected, measured_ms - sum,
                    waits_for_host
                        ? " Most of the step is the host's, and a CUDA graph for it would help."
                        : ""));
  }

  const std::vector<Suspect> suspects = rank_suspects(metric, measured_ms, threshold);
  for (const Suspect& suspect : suspects) result.suspects.emplace_back(suspect.name);
  return conclude(
      "profile",
      fmt::format("Open a profiler: {:.3g} ms, {:.0f}% of the step, lie beyond even the sum of the "
                  "resources, and a stack like the profile's takes {:.3g} ms. Look first at {}. "
                  "Then look at {}.",
                  measured_ms - sum, 100 * result.residual, expected, suspects[0].where_to_look,
                  suspects[1].where_to_look));
}

}  // namespace isopleth::serving
