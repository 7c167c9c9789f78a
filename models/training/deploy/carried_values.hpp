// The comment in which a script carries what its flags cannot say, such as the GPU and the prices:
//
//   # isopleth: gpu=h200 tokens=2e+12 rounded_tokens=2000003047424
//
// A value that the command rounds up stands beside what it became, and holds for as long as the
// flags still say that.
#pragma once

#include "models/core/point_request.hpp"
#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// `in_flags` has what the command makes of the parameters that it may round.
std::string carrying_comment(const PointRequest& request,
                             const std::map<std::string, double>& in_flags,
                             std::vector<std::string>& notices);

/// None for a script without the comment.
PlanValues read_carried(const InputFile& file);

/// Adds them to what the flags say.
void add_carried(const PlanValues& carried, FrameworkPlan& plan);

}  // namespace isopleth::training
