// How each schedule cuts the work for a fast memory, and what it then moves. The kernels take their
// cuts from here, so the model describes the code that runs.
// README.md in this folder derives the counts.
#pragma once

#include <array>
#include <string_view>

#include "models/core/enumeration.hpp"
#include "models/core/parameter.hpp"

namespace isopleth::attention {

enum class Schedule { naive, moa, tiled };
inline constexpr auto schedule_names = enum_names<Schedule>(
    {{Schedule::naive, "naive"}, {Schedule::moa, "moa"}, {Schedule::tiled, "tiled"}});

/// Queries go along the vector lanes. This many are whole panels on every instruction set.
inline constexpr Count panel_multiple = 48;

struct Problem {
  Count n = 1, dk = 1, dv = 1, heads = 1;
  bool is_causal = false;
};

struct Cuts {
  /// Queries that share one pass over K and V, and keys that meet those queries together.
  Count queries, keys;
  /// Whether all of K and V stay in fast memory from one pass to the next.
  bool keeps_keys;
};

/// All counts are in elements, as is `fast`, the size of the fast memory.
Cuts cuts_for(Schedule schedule, const Problem& problem, double fast);

/// The least fast memory that any schedule needs: a query with its answer, and a key with its
/// value.
double least_fast(const Problem& problem);

struct Work {
  /// Between slow and fast memory; and the least that could be.
  double traffic, floor;
  /// Beside Q, K, V and the answer, for one head at a time.
  double scratch;
  /// From fast memory to the arithmetic units, in K and V.
  double fast_reads;
  double flops;
  /// Of the traffic, that of a softmax on its own, which no product can hide.
  double softmax_traffic;
};

/// Up to `panel` queries share one read from the fast memory.
Work work_of(Schedule schedule, const Problem& problem, double fast, Count panel = panel_multiple);

}  // namespace isopleth::attention
