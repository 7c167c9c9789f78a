// Which weights a plan loads, and what the name of the weights in a command says of its plan.
#pragma once

#include <filesystem>

#include "models/core/point_request.hpp"
#include "models/llm/llm.hpp"
#include "models/readers/logged_runs.hpp"

namespace isopleth::serving::launch {

struct WantedWeights {
  /// A built-in name or a path, and what it describes.
  std::string source;
  const Llm& llm;
  WeightEncoding encoding;
  bool fp8_cache = false;
  /// Whether the engine makes FP8 of 16 bits as it loads, and can ignore a cache's scales.
  bool can_quantize = false, can_drop_cache_scales = false;
};

struct Checkpoint {
  std::string name{};
  bool is_quantized_on_loading = false;
  bool has_fp8_cache = false;
  /// Whether a reader of the command can tell its LLM and formats from the name.
  bool is_known = false;
  /// What the user must see to, and what is only good to know.
  std::string warning{}, remark{};
};

/// `name` is the user's, or empty. Throws an `InputError` if it is clearly in another format.
Checkpoint choose_checkpoint(const WantedWeights& wanted, const std::string& name);

/// As a command gives them.
struct NamedWeights {
  std::string checkpoint{}, quantization{}, dtype{};

  bool operator==(const NamedWeights&) const = default;
};

std::optional<WeightFormat> stated_weight_format(const PointRequest& request);

/// The config.json of a checkpoint that is here or in `folder`, or else the built-in LLM like it.
std::optional<std::string> llm_of(const std::string& checkpoint,
                                  const std::filesystem::path& folder);

/// The formats that differ from those of `llm`, or may do.
NamedValues formats_of(const NamedWeights& weights, const Llm& llm, const PointRequest& given,
                       const std::filesystem::path& folder);

}  // namespace isopleth::serving::launch
