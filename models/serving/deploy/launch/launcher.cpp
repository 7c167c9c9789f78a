#include "models/serving/deploy/launch/launcher.hpp"

#include "models/serving/deploy/launch/read_plan.hpp"
#include "models/serving/deploy/launch/script.hpp"

namespace isopleth::serving {
namespace launch {

const Dialect& dialect_of(EngineName engine) {
  if (engine == EngineName::sglang) return sglang_dialect();
  return engine == EngineName::trtllm ? trtllm_dialect() : vllm_dialect();
}

}  // namespace launch

const Launcher& engine_launcher() {
  static const Launcher launcher{
      .write =
          [](PointRequest& plan, const std::string& checkpoint) {
            return launch::write_script(launch::job_of(plan, checkpoint));
          },
      .read = launch::read_plan};
  return launcher;
}

}  // namespace isopleth::serving
