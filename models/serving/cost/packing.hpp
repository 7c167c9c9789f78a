// What a fleet pays for. A replica's GPUs share a node, or fill nodes of their own, so some that no
// replica can use are rented with them.
#pragma once

#include <vector>

#include "models/machine/placement.hpp"

namespace isopleth::serving {

struct Replicas {
  Count gpus_each = 0;
  Count count = 0;
};

/// A replica that spans racks shares none of its servers.
inline Replicas replicas_of(const Fabric& each, Count count) {
  return {each.machine.is_rack() && each.nodes() > 1 ? gpus_to_rent(each) : each.gpus, count};
}

/// `fleet` has the attention GPUs and the FFN GPUs of the same replicas. Where both fit one rack
/// they talk over its NVLink, so racks that are let whole must take them as one.
void share_racks(std::vector<Replicas>& fleet, const Machine& machine);

/// For replicas on one kind of GPU. A fleet that fits one server rents 1, 2, 4, 8... GPUs for each
/// replica. A larger one rents whole servers, or whole racks where the machine is let that way, and
/// packs its largest replicas first.
Count billed_gpus(std::vector<Replicas> fleet, const Machine& machine);

/// Says how racks are billed.
void note_rent(Explanation& result, const Machine& machine);

}  // namespace isopleth::serving
