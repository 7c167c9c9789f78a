// Iterations that repeat one plan. Each takes a little longer than the last, by the same amount.
#pragma once

#include <algorithm>
#include <cmath>

#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth::serving {

struct Stretch {
  Seconds start = 0;
  Count steps = 0;
  Seconds first = 0;
  Seconds growth = 0;

  [[nodiscard]] Seconds after(Count count) const {
    return start + real(count) * (first + growth * real(count - 1) / 2);
  }
  [[nodiscard]] Seconds end() const { return after(steps); }

  /// The first number of steps that ends at `time` or later.
  [[nodiscard]] Count steps_until(Seconds time) const {
    if (steps == 1) return 1;
    const Seconds elapsed = time - start;
    const Seconds slope = first - growth / 2;
    auto count =
        static_cast<Count>(2 * elapsed / (slope + std::sqrt(slope * slope + 2 * growth * elapsed)));
    while (count < steps && after(count) < time) ++count;
    return std::clamp<Count>(count, 1, steps);
  }
};

}  // namespace isopleth::serving
