// What the model that made a cube declares.
#pragma once

#include "hdf5_schema/layout.hpp"
#include "models/core/catalog.hpp"

namespace isopleth {

/// It declares nothing if the catalogue lacks the model, or if the sweep made up the model's names.
ModelSpec spec_of(const Provenance& made, const Catalog& catalog);

}  // namespace isopleth
