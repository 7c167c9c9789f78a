// What a profile keeps of the fit that made it.
#pragma once

#include "analysis/calibration/calibrate.hpp"

namespace isopleth {

/// `earlier` is that of the profile at which the fit started. Its runs still count, unless they
/// were those of a typical stack.
Evidence evidence_of_fit(const ModelSpec& spec, const Calibration& calibration,
                         const Evidence& earlier);

}  // namespace isopleth
