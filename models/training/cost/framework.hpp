// The software that runs a plan, and the release whose source says what it can do.
#pragma once

#include <cstdint>

#include "models/core/enumeration.hpp"

namespace isopleth::training {

enum class Framework : std::uint8_t { megatron, torchtitan };
inline constexpr auto framework_names = enum_names<Framework>(
    {{Framework::megatron, "megatron"}, {Framework::torchtitan, "torchtitan"}});
inline constexpr auto framework_titles = enum_names<Framework>(
    {{Framework::megatron, "Megatron-LM"}, {Framework::torchtitan, "torchtitan"}});
inline constexpr auto framework_releases = enum_names<Framework>(
    {{Framework::megatron, "core_v0.19.0"}, {Framework::torchtitan, "v0.2.2"}});

}  // namespace isopleth::training
