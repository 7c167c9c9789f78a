// What the name of a checkpoint, such as "nvidia/Llama-3.1-8B-Instruct-FP8", says about it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/core/input_files.hpp"
#include "models/llm/quantization.hpp"

namespace isopleth {

Shelf checkpoint_tables();

/// A checkpoint that is published in the shape of a built-in LLM.
struct KnownCheckpoint {
  std::string llm;
  std::string name;
  /// None where they are the built-in LLM's own.
  std::optional<WeightFormat> format{};
  std::optional<Fp8Scaling> scaling{};
  bool fp8_cache = false;
};

/// The more usual first.
const std::vector<KnownCheckpoint>& known_checkpoints();

/// The one that a name or a folder of the path names, whoever's copy it is; or else null.
const KnownCheckpoint* known_checkpoint(const std::string& name_or_path);

/// The built-in LLM of the same shape, if there is one.
std::optional<std::string> find_builtin_llm_like(const std::string& checkpoint);

/// The same, or else an `InputError`.
std::string builtin_llm_like(const std::string& checkpoint);

struct NamedQuantization {
  /// The word that shows it, such as "awq".
  std::string word;
  /// None where the word leaves it open, or names a format that is not modelled.
  std::optional<WeightFormat> format;
};

/// For the name of a checkpoint, or of an engine's quantisation method.
std::optional<NamedQuantization> quantization_named_in(const std::string& name);

/// The format that the first of `names` to tell one tells, unless the user has `stated` one.
/// Quantised weights are never taken for ones of sixteen bits: that is an `InputError`.
std::optional<WeightFormat> weight_format_named_in(const std::vector<std::string>& names,
                                                   std::optional<WeightFormat> stated);

}  // namespace isopleth
