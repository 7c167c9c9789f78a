// Chooses whatever of a deployment the user has not: the closed form ranks them all, and events
// decide among its best few.
#pragma once

#include <optional>

#include "models/rag/plan/deployment.hpp"

namespace isopleth::rag {

struct Plan {
  /// Its pointers lead nowhere once the choice is made.
  Deployment deployment;
  /// In an open loop, the mean.
  Count concurrency = 1;
  Performance performance;
};

/// The one that answers most questions within the targets, or at a given rate the quickest that
/// meets them; or else the one nearest to that.
/// Nothing if the models fit nowhere. `small_weights` are those of all the small models.
std::optional<Plan> choose_plan(const Point& point, const ServingSide& side,
                                const Pipeline& pipeline, Bytes small_weights,
                                const EvaluatorOptions& options);

/// A stage whose hosts are nearly always busy, or else the one that takes longest.
Stage limiting_stage(const Plan& plan);

}  // namespace isopleth::rag
