// The GPU on which a log was made.
#pragma once

#include <string>

namespace isopleth {

struct LogCall;

/// The built-in GPU that the driver calls `device`, or nothing where the user gave one. It says
/// which, or warns that the two differ. Throws an `InputError` if neither settles it.
std::string gpu_to_take(const std::string& device, const LogCall& call);

}  // namespace isopleth
