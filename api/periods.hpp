// How a plan changes over time, for `eval` to show and to save.
#pragma once

#include "models/core/answer.hpp"
#include "models/core/explanation.hpp"
#include "models/core/records.hpp"

namespace isopleth::api {

/// A column for each finding of the periods that is a number.
Records periods_of(const Findings& findings);

/// A table of at most 24 rows. Where periods must share a row, it has their worst latencies and
/// attainment, and the mean of the rest.
void add_periods(Answer& answer, const Records& periods);

}  // namespace isopleth::api
