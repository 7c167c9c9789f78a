// What an atlas holds, as the JSON that page/types.d.ts describes.
#pragma once

#include <nlohmann/json.hpp>

#include "analysis/atlas/atlas.hpp"
#include "analysis/atlas/contenders.hpp"
#include "analysis/atlas/details.hpp"
#include "analysis/atlas/sample.hpp"
#include "analysis/atlas/situations.hpp"

namespace isopleth {

std::string base64(const Buffer& bytes);

/// Everything but the cells.
nlohmann::json describe_atlas(const Scan& scan, const AtlasRequest& request,
                              const Situations& situations, const std::vector<LimitField>& limits);

/// `cells` are kept whole, beside the sample.
void add_contenders(nlohmann::json& data, const Scan& scan, const ContestRules& contest,
                    const std::vector<Index>& cells);
void add_details(nlohmann::json& data, const Details& details);
void add_sample(nlohmann::json& data, const Scan& scan, const Sample& sample);

}  // namespace isopleth
