// The flags of a command line, to write and to read.
#pragma once

#include <span>

#include "models/core/parameter.hpp"
#include "models/readers/shell_words.hpp"
#include "models/training/deploy/named_arguments.hpp"

namespace isopleth::training {

/// Names are without their first two dashes.
class Flags {
 public:
  void add(std::string_view name, const std::vector<std::string>& values);
  void add(std::string_view name, std::string_view value);
  void add(std::string_view name, Count value);
  /// Flags as on a command line, such as "--swiglu --normalization RMSNorm".
  void add_if(bool condition, std::string_view words);

  /// Quoted for a shell, one flag with its values on each.
  [[nodiscard]] std::vector<std::string> lines() const;
  [[nodiscard]] NamedArguments arguments() const;

 private:
  std::vector<ShellWord> words_;
};

/// As Python's parsers name them, with `_` for `-`. A flag without a value is "True", several
/// values are joined by commas, and of repeated flags the last counts. A word that cannot be
/// resolved, and is no flag's first value, goes to `strays`.
NamedArguments arguments_in(std::span<const ShellWord> words, std::vector<std::string>& strays);

}  // namespace isopleth::training
