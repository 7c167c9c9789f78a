// An inference engine's rules and limits.
#pragma once

#include <cstdint>

#include "models/core/enumeration.hpp"
#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth::serving {

enum class Scheduler : std::uint8_t { chunked_prefill, prefill_first };
inline constexpr auto scheduler_names = enum_names<Scheduler>(
    {{Scheduler::chunked_prefill, "chunked_prefill"}, {Scheduler::prefill_first, "prefill_first"}});

enum class Router : std::uint8_t { round_robin, least_loaded, cache_aware, sticky };
inline constexpr auto router_names = enum_names<Router>({{Router::round_robin, "round_robin"},
                                                         {Router::least_loaded, "least_loaded"},
                                                         {Router::cache_aware, "cache_aware"},
                                                         {Router::sticky, "sticky"}});

enum class QueueOrder : std::uint8_t { fcfs, continuing_first, answers_first, shortest_first };
inline constexpr auto queue_order_names =
    enum_names<QueueOrder>({{QueueOrder::fcfs, "fcfs"},
                            {QueueOrder::continuing_first, "continuing_first"},
                            {QueueOrder::answers_first, "answers_first"},
                            {QueueOrder::shortest_first, "shortest_first"}});

enum class SessionKv : std::uint8_t { keep, evict, recompute };
inline constexpr auto session_kv_names = enum_names<SessionKv>(
    {{SessionKv::keep, "keep"}, {SessionKv::evict, "evict"}, {SessionKv::recompute, "recompute"}});

/// The part of a request's life that a pool serves. One that does not prefill receives requests
/// with their KV computed; one that does not decode lets them go after their first token.
struct Role {
  bool prefills = true;
  bool decodes = true;

  bool operator==(const Role&) const = default;
};

/// As an `output_reserve`: longer than any answer.
inline constexpr Count whole_answer = Count{1} << 30;

/// A cache in the host's memory, for what the GPUs evict. Each GPU has its own part and its own
/// link.
struct HostTier {
  /// Of one GPU.
  Bytes size = 0;
  BytesPerSecond bandwidth = 0;
  /// That a rank can keep there, beyond those on its GPUs.
  double tokens = 0;

  bool operator==(const HostTier&) const = default;
};

/// The settings of each rank.
struct Engine {
  Scheduler scheduler = Scheduler::chunked_prefill;
  /// For a whole iteration: with a pipeline, all its micro-batches.
  double max_tokens = 0;
  Count max_sequences = 0;
  /// Of a prompt and its answer together.
  Count max_model_len = 0;
  Count block_tokens = 1;
  bool prefix_cache = false;
  SessionKv session_kv = SessionKv::recompute;
  HostTier host{};
  QueueOrder queue_order = QueueOrder::fcfs;
  /// Whether a prompt waits for an iteration with room for all of it, unless none ever has.
  bool whole_prompts = false;
  /// A request is admitted only if it, and each that runs, could grow by this much or to its end.
  Count output_reserve = 0;
  /// Whether a preempted request's KV waits in the host's memory, and is not computed again.
  bool swaps_out = false;
  /// The most iterations for which ranks in step hold prompts until each has one; 0 for none.
  Count balance_steps = 0;
  /// Iterations that a busy rank starts before it sees a request that has arrived.
  double admission_steps = 0;

  bool operator==(const Engine&) const = default;
};

}  // namespace isopleth::serving
