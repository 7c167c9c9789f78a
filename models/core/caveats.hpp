// All that lies outside the evidence in one plan.
#pragma once

#include "models/core/model.hpp"

namespace isopleth {

/// Those that the model states, and then each feature that the runs behind the profile lack.
/// `evaluator` has just given `outcome` for the point.
std::vector<Caveat> find_caveats(const Model& model, const Evaluator& evaluator, const Point& point,
                                 const Outcome& outcome);

std::vector<std::string> sentences_of(const std::vector<Caveat>& caveats);

}  // namespace isopleth
