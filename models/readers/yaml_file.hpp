// The settings in a YAML document, and so in JSON too, as a flat list.
#pragma once

#include <string>
#include <vector>

#include "models/core/input_files.hpp"

namespace isopleth {

struct YamlSetting {
  /// The keys that lead to it, joined by dots: "kv_cache_config.dtype".
  std::string path;
  /// As written: one for a scalar, and one for each scalar of a list.
  std::vector<std::string> values{};
  std::size_t line = 0;
};

/// Throws an `InputError` that names the line, unless the file is one mapping without aliases.
std::vector<YamlSetting> read_yaml_settings(const InputFile& file);

}  // namespace isopleth
