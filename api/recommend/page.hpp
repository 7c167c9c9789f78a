// The answer of `recommend`: which plans it shows, and what it says of them.
#pragma once

#include "models/core/planner.hpp"

namespace isopleth::api {

struct ShownPlan {
  /// pick, nearest_miss, alternative or present.
  std::string role;
  Candidate plan;
  bool meets_targets = false;
  std::string eval_command{}, launch_command{};
};

/// The best of the confirmed plans, and up to two of other designs: if it can, one that is clearly
/// better in something, and one of another family. They are settled, and have no commands yet.
std::vector<ShownPlan> choose_plans(PlanSearch& search, std::vector<Candidate> confirmed);

/// Rows for programs, and sections for people.
void add_page(Answer& answer, RowSink& rows, const ModelSpec& spec, PlanSearch& search,
              const std::vector<ShownPlan>& plans);

}  // namespace isopleth::api
