#include "analysis/draw_distinct.hpp"

#include <algorithm>
#include <unordered_set>

#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_int_distribution.hpp>

namespace isopleth {

std::vector<Index> draw_distinct(Index bound, Index count, std::uint64_t seed) {
  boost::random::mt19937_64 random(seed);
  const boost::random::uniform_int_distribution<Index> any(0, bound - 1);
  std::unordered_set<Index> seen;
  std::vector<Index> drawn;
  while (drawn.size() < std::min(bound, count)) {
    if (const Index number = any(random); seen.insert(number).second) drawn.push_back(number);
  }
  return drawn;
}

}  // namespace isopleth
