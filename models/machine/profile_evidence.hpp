// The tables `[evidence]` and `[covariance]` of a profile. Everything in them goes by name, so a
// later model with other features or constants still reads them.
#pragma once

#include "models/core/model.hpp"
#include "models/readers/toml_file.hpp"

namespace isopleth {

Evidence read_evidence(const toml::table& profile, const ModelSpec& model);

std::string evidence_text(const Evidence& evidence, const ModelSpec& model);

}  // namespace isopleth
