// How `recommend` searches for a plan of training.
#pragma once

namespace isopleth {
struct Planner;
}

namespace isopleth::training {

const Planner& planner();

}  // namespace isopleth::training
