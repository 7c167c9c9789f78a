// A plan as the command that starts it, and such a command as a plan.
#pragma once

#include "api/points.hpp"
#include "models/core/launcher.hpp"

namespace isopleth::api {

/// Throws an `InputError` for a plan that cannot run, or that its software cannot express.
LaunchScript launch_script(const Context& context, const PointQuery& plan,
                           const std::string& checkpoint = "");

Answer launch(const Context& context, const PointQuery& plan, const std::string& checkpoint);

/// Each `name=value` that the command or config in the file settles, and that `given` does not.
std::vector<std::string> plan_in(const Context& context, const std::string& path,
                                 const PointQuery& given);

/// `evaluate` for that plan.
Answer evaluate_from(const Context& context, const std::string& path, PointQuery given,
                     const DetailFiles& files = {});

}  // namespace isopleth::api
