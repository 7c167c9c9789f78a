// How one replica is spread over its GPUs. Each pipeline stage has `attention_dp` ranks of `tp`
// GPUs. A rank runs attention and dense layers for its own requests; the experts are spread over
// the whole stage, in `ep` groups.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "models/core/enumeration.hpp"
#include "models/core/parameter.hpp"
#include "models/core/units.hpp"

namespace isopleth::serving {

enum class EngineName : std::uint8_t { vllm, sglang, trtllm };
inline constexpr auto engine_names = enum_names<EngineName>(
    {{EngineName::vllm, "vllm"}, {EngineName::sglang, "sglang"}, {EngineName::trtllm, "trtllm"}});

enum class CacheFormat : std::uint8_t { bf16, fp16, fp8 };
inline constexpr auto cache_format_names = enum_names<CacheFormat>(
    {{CacheFormat::bf16, "bf16"}, {CacheFormat::fp16, "fp16"}, {CacheFormat::fp8, "fp8"}});

inline constexpr Bytes bytes_per_activation = 2;

struct Layout {
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;
  Count attention_dp = 1;
  CacheFormat cache = CacheFormat::bf16;
  /// Copies of popular experts, in each layer.
  Count redundant_experts = 0;
  /// The one that loads it, if the user has chosen.
  std::optional<EngineName> engine{};
  /// Whether `ep` may grow to the whole stage, where that engine cannot load slices of experts.
  bool may_widen_ep = false;

  [[nodiscard]] Count stage_gpus() const { return tp * attention_dp; }
  [[nodiscard]] Count gpus() const { return stage_gpus() * pp; }
  /// The GPUs that share one expert.
  [[nodiscard]] Count expert_ways() const { return std::max<Count>(1, stage_gpus() / ep); }
};

}  // namespace isopleth::serving
