#include "models/core/cores.hpp"

#include <algorithm>
#include <thread>

#include <sched.h>

namespace isopleth {

int usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace isopleth
