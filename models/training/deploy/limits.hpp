// What a framework cannot express. Each check belongs to the stage that settles all that it reads,
// and is for a layout that has a framework and could otherwise run.
#pragma once

#include <initializer_list>

#include "models/training/cost/layout.hpp"

namespace isopleth::training {

struct Limit {
  bool is_passed;
  Infeasible reason;
  /// It follows the framework's name in a sentence.
  const char* what;
};

using Refusal = std::optional<Limit>;

inline Refusal first_passed(std::initializer_list<Limit> limits) {
  const auto* const found = std::ranges::find(limits, true, &Limit::is_passed);
  return found != limits.end() ? Refusal(*found) : std::nullopt;
}

struct FrameworkLimits {
  Refusal (*of_layout)(const Layout&, const Setup&);
  Refusal (*of_strategy)(const Strategy&, const Layout&, const Setup&);
  Refusal (*of_batch)(Count micro_batches, const Strategy&, const Layout&);
  /// For more than one island.
  Limit islands;
};

extern const FrameworkLimits megatron_limits, torchtitan_limits;

inline const FrameworkLimits& limits_of(Framework framework) {
  return framework == Framework::megatron ? megatron_limits : torchtitan_limits;
}

}  // namespace isopleth::training
