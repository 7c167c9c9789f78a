// Running performances, standardised as by the National Running Club Database (NRCD).
#pragma once

#include "models/core/catalog.hpp"

namespace isopleth {

CatalogEntry race_time_model();
CatalogEntry race_variability_model();
CatalogEntry race_progress_model();

}  // namespace isopleth
