// What may be typed for a model's parameters and for the catalogues, as a shell offers it.
#pragma once

#include "models/core/model.hpp"

namespace isopleth::api {

/// `kind` is "gpus", "llms" or "profiles"; the last are those of `spec`.
std::vector<std::string> builtin_names(std::string_view kind, const ModelSpec& spec = {});

/// Its choices, or the built-in names that it takes beside paths. None for a number.
std::vector<std::string> named_values(const ModelSpec& spec, const Parameter& parameter);

}  // namespace isopleth::api
