#include "models/training/deploy/torchtitan_stages.hpp"

#include <algorithm>

namespace isopleth::training {

std::vector<Count> torchtitan_chunks(Count layers, Count chunks, Count embedding, Count head) {
  const Count places = layers + embedding + head;
  std::vector<Count> sizes(static_cast<std::size_t>(chunks), places / chunks);
  std::fill_n(sizes.begin(), places % chunks, places / chunks + 1);
  sizes.front() -= embedding;
  sizes.back() -= head;
  return sizes;
}

}  // namespace isopleth::training
