// How torchtitan deals layers to the chunks of a pipeline.
#pragma once

#include <vector>

#include "models/core/parameter.hpp"

namespace isopleth::training {

/// The embedding and the head each count as so many layers. The first chunks take what is left
/// over.
std::vector<Count> torchtitan_chunks(Count layers, Count chunks, Count embedding, Count head);

}  // namespace isopleth::training
