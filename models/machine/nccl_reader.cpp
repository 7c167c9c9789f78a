#include "models/machine/nccl_reader.hpp"

#include "models/core/error.hpp"
#include "models/core/model_tools.hpp"
#include "models/machine/logged_gpu.hpp"
#include "models/readers/logged_runs.hpp"
#include "models/readers/nccl_log.hpp"

namespace isopleth {
namespace {

void read_nccl_run(const LogCall& call, const std::vector<LogLine>& lines,
                   const std::string& place) {
  Settings& settings = call.request.settings;
  const LinkMeasurement link = parse_nccl_run(lines, place);
  PointValues point = call.request.point;
  if (const std::string name = gpu_to_take(link.device, call); !name.empty()) {
    const std::size_t gpu = settings.spec().parameter_index("gpu");
    point.give(gpu, settings.parse(gpu, name));
  }
  const LinkReading reading =
      at(place, [&] { return settings.model().read_link(link, point.point()); });
  for (const std::string& note : reading.notes)
    call.notices.push_back(fmt::format("{}: {}", place, note));
  for (const auto& [constant, logged] : reading.constants)
    keep_logged(call.constants, constant, logged);
}

/// A run that measures no link is passed over if the log has another that does.
void read_nccl_log(const LogCall& call) {
  const std::vector<std::vector<LogLine>> runs = nccl_runs(call.file);
  if (runs.size() == 1) return read_nccl_run(call, runs.front(), call.file.origin);
  std::vector<std::string> faults;
  for (const std::vector<LogLine>& run : runs) {
    try {
      read_nccl_run(call, run, fmt::format("{}:{}", call.file.origin, run.front().number));
    } catch (const InputError& error) {
      faults.emplace_back(error.what());
      call.notices.push_back("warning: a run is left out: " + faults.back());
    }
  }
  if (faults.size() == runs.size()) throw InputError("{}", faults.front());
}

}  // namespace

const LogReader& nccl_reader() {
  static const LogReader reader{"nccl-tests", is_nccl_log, read_nccl_log};
  return reader;
}

}  // namespace isopleth
