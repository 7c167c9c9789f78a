#include "models/serving/cost/packing.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

namespace isopleth::serving {
namespace {

/// Nodes that each have this many GPUs free.
struct PartlyFreeNodes {
  Count free = 0;
  Count nodes = 0;
};

/// Takes as many of `parts` as fit.
void fill(std::vector<PartlyFreeNodes>& gaps, std::size_t index, Replicas& parts) {
  const Count free = gaps[index].free;
  while (parts.count > 0 && gaps[index].nodes > 0 && free >= parts.gpus_each) {
    const Count each = std::min(parts.count, free / parts.gpus_each);
    const Count nodes = std::min(gaps[index].nodes, parts.count / each);
    gaps[index].nodes -= nodes;
    parts.count -= nodes * each;
    gaps.push_back({free - each * parts.gpus_each, nodes});
  }
}

}  // namespace

void share_racks(std::vector<Replicas>& fleet, const Machine& machine) {
  const Replicas whole{fleet.front().gpus_each + fleet.back().gpus_each, fleet.front().count};
  if (machine.whole_racks && machine.is_rack() && whole.gpus_each <= machine.gpus_per_node)
    fleet = {whole};
}

Count billed_gpus(std::vector<Replicas> fleet, const Machine& machine) {
  const bool by_rack = machine.whole_racks && machine.is_rack();
  const Count unit = by_rack ? machine.gpus_per_node : machine.server();
  Count shares = 0;
  Count nodes = 0;
  for (Replicas& replicas : fleet) {
    const auto share = std::bit_ceil(static_cast<std::uint64_t>(replicas.gpus_each));
    shares += replicas.count * static_cast<Count>(share);
    nodes += replicas.count * (replicas.gpus_each / unit);
    replicas.gpus_each %= unit;
  }
  if (shares <= unit && !by_rack) return shares;

  std::erase_if(fleet, [](const Replicas& parts) { return parts.gpus_each == 0; });
  std::ranges::sort(fleet, std::greater{}, &Replicas::gpus_each);
  std::vector<PartlyFreeNodes> gaps;
  for (Replicas& parts : fleet) {
    for (std::size_t i = 0; i < gaps.size(); ++i) fill(gaps, i, parts);
    const Count each = unit / parts.gpus_each;
    gaps.push_back({unit, (parts.count + each - 1) / each});
    nodes += gaps.back().nodes;
    fill(gaps, gaps.size() - 1, parts);
  }
  return nodes * unit;
}

void note_rent(Explanation& result, const Machine& machine) {
  if (!machine.is_rack()) return;
  result.note_if(machine.whole_racks, "Racks of {} GPUs are billed whole.", machine.gpus_per_node);
  result.note_if(!machine.whole_racks,
                 "Racks are billed by the server of {} GPUs; whole_racks=true bills all {}.",
                 machine.server(), machine.gpus_per_node);
}

}  // namespace isopleth::serving
