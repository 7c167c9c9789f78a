// Copying between a box and the larger array that holds it, in as few pieces as can be.
#pragma once

#include "models/core/box.hpp"

namespace isopleth {

/// Calls `visit(start in the whole, start in the part, length)` for each run of cells that lie side
/// by side in both, in row-major order.
template <class RunVisitor>
void for_each_run(const Box& part, const Shape& whole, RunVisitor visit) {
  Shape runs = part.extent;
  Index length = 1;
  for (std::size_t axis = whole.size(); axis-- > 0;) {
    length *= part.extent[axis];
    runs[axis] = 1;
    if (part.extent[axis] != whole[axis]) break;
  }
  const Index first = flatten(part.origin, whole);
  Position run(runs.size());
  Index done = 0;
  for (bool more = true; more; more = advance(run, runs), done += length)
    visit(first + flatten(run, whole), done, length);
}

}  // namespace isopleth
