// The limits that a page has a field for, and the goals that it can choose by exactly.
#pragma once

#include "analysis/goal.hpp"
#include "models/core/model.hpp"

namespace isopleth {

/// An upper bound on a formula of the cube's metrics.
struct LimitField {
  std::string id, label;
  /// Empty where the cube lacks the metric; `missing` then names it.
  std::string formula{};
  std::string unit{};
  std::string missing{};
};

/// Those that the model declares, or else its time and its cost.
std::vector<LimitField> limit_fields(const CubeLayout& layout, const ModelSpec& spec,
                                     const std::optional<Goal>& bill);

/// Whether the condition is one of those formulas under a number.
bool is_a_limit(const std::string& condition, const std::vector<LimitField>& fields);

}  // namespace isopleth
