#include "models/core/evidence.hpp"

#include <algorithm>

namespace isopleth {

void Coverage::add(const Features& run) {
  largest_shares.resize(run.shares.size());
  sizes.resize(run.sizes.size(), {unbounded, 0});
  kinds.resize(run.kinds.size());
  for (std::size_t i = 0; i < run.shares.size(); ++i)
    largest_shares[i] = std::max(largest_shares[i], run.shares[i]);
  for (std::size_t i = 0; i < run.sizes.size(); ++i)
    sizes[i] = {std::min(sizes[i].least, run.sizes[i]), std::max(sizes[i].most, run.sizes[i])};
  for (std::size_t i = 0; i < run.kinds.size(); ++i) kinds[i].insert(run.kinds[i]);
  ++runs;
}

}  // namespace isopleth
