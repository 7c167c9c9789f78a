#include "worker/task_handler.hpp"

namespace isopleth {

TaskHandler task_handler(Workshop workshop) {
  return [workshop = std::move(workshop), isolated = Answerer()](
             const Buffer& bytes, const std::stop_token& stop) mutable {
    if (bytes.empty()) return Buffer();
    const auto task = unpack<Task>(bytes);
    try {
      // A child lasts for as long as tasks ask for one.
      if (workshop.in_process && !task.is_isolated) {
        isolated = nullptr;
      } else if (!isolated) {
        isolated = workshop.isolated;
      }
      TaskResult result = (isolated ? isolated : workshop.in_process)(task, stop);
      if (workshop.shard && !stop.stop_requested())
        result.place = workshop.shard->store(result.record);
      if (result.place) result.record.clear();
      return pack(result);
    } catch (const std::exception& error) {
      return pack(TaskResult{.item = task.item, .error = error.what()});
    }
  };
}

}  // namespace isopleth
