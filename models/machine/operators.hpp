// What single operators cost on a GPU.
#pragma once

#include "models/core/units.hpp"

namespace isopleth {

/// `count` products of a [rows, inner] by an [inner, columns] matrix, at 16 bits in memory.
struct Gemm {
  double rows;
  double inner;
  double columns;
  double count = 1;

  [[nodiscard]] Flops flops() const { return 2 * count * rows * inner * columns; }
  [[nodiscard]] Bytes bytes() const {
    return 2 * count * (rows * inner + inner * columns + rows * columns);
  }
};

}  // namespace isopleth
