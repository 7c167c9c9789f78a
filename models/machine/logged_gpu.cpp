#include "models/machine/logged_gpu.hpp"

#include "models/machine/gpu.hpp"
#include "models/readers/logged_runs.hpp"

namespace isopleth {

std::string gpu_to_take(const std::string& device, const LogCall& call) {
  const std::string& origin = call.file.origin;
  const std::optional<std::string> named = builtin_gpu_like(device);
  if (call.request.gives("gpu")) {
    const std::size_t gpu = call.request.spec().parameter_index("gpu");
    if (named && call.request.settings.parse(gpu, *named) != call.request.point.values[gpu]) {
      notify_once(
          call, fmt::format("warning: {} was measured on \"{}\", but is read against the gpu given",
                            origin, device));
    }
    return "";
  }
  if (device.empty()) throw InputError("{} does not name its GPU; give gpu=NAME", origin);
  if (!named)
    throw InputError("{}: \"{}\" is not clearly a built-in GPU; give gpu=NAME", origin, device);
  notify_once(call, fmt::format("{}: taking \"{}\" for {}", origin, device, *named));
  return *named;
}

}  // namespace isopleth
