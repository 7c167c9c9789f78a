// Limits on what users give, far above real use. docs/reference/files.md lists them.
#pragma once

#include <cstddef>

namespace isopleth {

inline constexpr std::size_t largest_file_mib = 256;
/// A trace over the first size is streamed from its file, and never held or sent whole.
inline constexpr std::size_t largest_held_trace_mib = 32;
inline constexpr std::size_t largest_trace_gib = 64;
inline constexpr std::size_t most_trace_rows = 100'000'000;
/// With those of its copies.
inline constexpr std::size_t most_trace_hashes = 1'000'000'000;
/// TOML, and JSON that is not one object a line, take many times their size in memory.
inline constexpr std::size_t largest_document_mib = 16;
inline constexpr int deepest_nesting = 64;
inline constexpr std::size_t most_columns = 1000;

/// netCDF takes 32 dimensions, and a cube keeps one for its failures.
inline constexpr std::size_t most_axes = 31;
inline constexpr std::size_t longest_axis = 1'000'000;
/// Cases, files or other names on one axis.
inline constexpr std::size_t most_names = 10'000;
inline constexpr std::size_t most_own_names = 256;
inline constexpr double most_cells = 1e12;
inline constexpr double most_evaluations = 1e18;

}  // namespace isopleth
