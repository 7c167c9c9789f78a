// What a timed collective says about a profile's network constants.
#pragma once

#include "models/core/model.hpp"
#include "models/machine/gpu.hpp"
#include "models/machine/network.hpp"

namespace isopleth {

/// For a model with the constants `scale_up_efficiency` and `nic_efficiency`, and optionally the
/// ring hops `scale_up_latency_us` and `nic_latency_us`. `ideal` has the datasheet's bandwidths,
/// and `start` the profile's value of each constant.
LinkReading link_constants(const ModelSpec& model, LinkMeasurement link, const Gpu& gpu,
                           Fabric ideal, const std::vector<double>& start);

}  // namespace isopleth
