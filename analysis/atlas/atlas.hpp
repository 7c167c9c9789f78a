// One HTML page that holds a cube, or a sample of it, and the scripts that draw it. The plans that
// limits could make the best are found here, on the whole cube; the page chooses among them, in
// `page/`.
#pragma once

#include <optional>
#include <string>

#include "analysis/best.hpp"

namespace isopleth {

/// Near the start of every such page.
inline constexpr std::string_view atlas_signature =
    R"(<meta name="generator" content="isopleth atlas">)";

struct AtlasRequest {
  std::vector<std::string> at{};
  /// Without a goal, the cube's own purposes decide.
  BestQuestion best{};
  std::optional<std::string> title{};
  /// The axes that the figures open on.
  std::optional<std::string> across{}, up{}, along{}, colour{};
};

struct Atlas {
  std::string page;
  /// How the plan was chosen, in words.
  std::string rule;
  Index cells = 0;
  Index cells_in_page = 0;
  Tally tally;
  /// What the page lacks.
  std::vector<std::string> notices;
};

Atlas make_atlas(const Cube& cube, const AtlasRequest& request, const Catalog& catalog);

}  // namespace isopleth
