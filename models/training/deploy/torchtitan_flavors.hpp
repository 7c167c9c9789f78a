// The LLMs that torchtitan defines. It has code for each model, and sizes for each of its flavors.
#pragma once

#include <string_view>

#include "models/llm/llm.hpp"

namespace isopleth::training {

struct TorchtitanModel {
  std::string_view name;
  bool has_pipeline = true, has_context = true, has_float8_tp = true, has_deepep = false;
  bool compiles = true;
  /// Whether its attention always keeps documents apart.
  bool masks_documents = false;
};

/// For a family that torchtitan lacks, a model without a name that can do what Llama's can.
const TorchtitanModel& torchtitan_model_of(const Llm& llm);

struct TorchtitanFlavor {
  std::string_view model, name;
  /// The built-in LLM that it is, but for `sizes`. Empty where none is so near.
  std::string_view llm;
  std::string_view sizes{};
};

/// In any letter case. Null if there is none.
const TorchtitanFlavor* find_flavor(std::string_view model, std::string_view name);

/// The usual one for this LLM. Throws an `InputError` if there is none.
const TorchtitanFlavor& flavor_of(const Llm& llm);

}  // namespace isopleth::training
