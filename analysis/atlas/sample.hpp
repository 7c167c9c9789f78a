// The part of a cube that fits a page: a coarser grid of the same cells, never an average of them.
#pragma once

#include "analysis/scan.hpp"

namespace isopleth {

struct Sample {
  /// For each axis, the positions that are kept, in order.
  std::vector<std::vector<Index>> kept;
  /// For each of the cube's variables: a chunk of the kept cells over its own axes, as
  /// `ChunkEncoder` makes it.
  std::vector<Buffer> columns{};

  [[nodiscard]] Shape shape() const;
};

/// A grid of at most so many cells of the region, without columns. The longest axes are thinned
/// evenly. Their ends and the positions `through`, of which the first matters most, are kept for as
/// long as can be.
Sample thinned(const Box& region, const std::vector<CubeAxis>& axes, double cells,
               const std::vector<Position>& through);

/// Thins the cube until its columns fit `most_bytes`.
Sample take_sample(const Scan& scan, const std::vector<Position>& through, std::size_t most_bytes);

}  // namespace isopleth
