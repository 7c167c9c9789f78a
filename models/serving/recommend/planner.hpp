// How `recommend` searches for a plan of serving.
#pragma once

namespace isopleth {
struct Planner;
}

namespace isopleth::serving {

const Planner& planner();

}  // namespace isopleth::serving
