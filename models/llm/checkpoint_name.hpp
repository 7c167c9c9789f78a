// What the name of a checkpoint, such as "nvidia/Llama-3.1-8B-Instruct-FP8", says about it.
#pragma once

#include <optional>
#include <string>

#include "models/llm/weight_format.hpp"

namespace isopleth {

/// The built-in LLM of the same shape. Throws an `InputError` if there is none.
std::string builtin_llm_like(const std::string& checkpoint);

struct NamedQuantization {
  /// The word that shows it, such as "awq".
  std::string word;
  /// None where the word leaves it open, or names a format that is not modelled.
  std::optional<WeightFormat> format;
};

/// For the name of a checkpoint, or of an engine's quantisation method.
std::optional<NamedQuantization> quantization_named_in(const std::string& name);

}  // namespace isopleth
