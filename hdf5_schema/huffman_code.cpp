#include "hdf5_schema/huffman_code.hpp"

#include <algorithm>
#include <array>

namespace isopleth {
namespace {

/// Of the leaves of a Huffman tree, whose weights ascend. Inner nodes arise in ascending order too,
/// so the lightest node is always at the head of one of two queues.
std::vector<std::uint32_t> leaf_depths(std::vector<std::uint64_t> weights) {
  const std::size_t leaves = weights.size();
  std::vector<std::size_t> parents(2 * leaves - 1);
  for (std::size_t leaf = 0, inner = leaves; weights.size() < parents.size();) {
    std::uint64_t sum = 0;
    for (int child = 0; child < 2; ++child) {
      const bool takes_leaf =
          leaf < leaves && (inner == weights.size() || weights[leaf] <= weights[inner]);
      const std::size_t node = takes_leaf ? leaf++ : inner++;
      parents[node] = weights.size();
      sum += weights[node];
    }
    weights.push_back(sum);
  }
  std::vector<std::uint32_t> depths(parents.size());
  for (std::size_t node = depths.size() - 1; node-- > 0;) depths[node] = depths[parents[node]] + 1;
  depths.resize(leaves);
  return depths;
}

}  // namespace

std::vector<BitString> huffman_code(std::span<const std::uint32_t> counts) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> used;
  for (std::uint32_t symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] > 0) used.emplace_back(counts[symbol], symbol);
  }
  for (std::uint32_t symbol = 0; used.size() < 2; ++symbol) {
    if (counts[symbol] == 0) used.emplace_back(1, symbol);
  }
  std::ranges::sort(used);
  std::vector<std::uint64_t> weights(used.size());
  std::ranges::transform(used, weights.begin(), [](const auto& one) { return one.first; });
  std::vector<std::uint32_t> depths = leaf_depths(weights);
  // A tree that is too deep flattens as its rarest symbols are made commoner.
  for (std::uint64_t least = 4; std::ranges::max(depths) > longest_huffman_code; least *= 4) {
    for (std::uint64_t& weight : weights) weight = std::max(weight, least);
    depths = leaf_depths(weights);
  }
  std::vector<std::uint32_t> lengths(counts.size());
  for (std::size_t i = 0; i < used.size(); ++i) lengths[used[i].second] = depths[i];
  return canonical_code(lengths);
}

std::vector<BitString> canonical_code(std::span<const std::uint32_t> lengths) {
  std::array<std::uint32_t, longest_huffman_code + 1> of_length{};
  for (const std::uint32_t length : lengths) ++of_length.at(length);
  std::array<std::uint32_t, longest_huffman_code + 1> next{};
  for (std::size_t length = 2; length < next.size(); ++length)
    next[length] = 2 * (next[length - 1] + of_length[length - 1]);
  std::vector<BitString> code;
  code.reserve(lengths.size());
  for (const std::uint32_t length : lengths) {
    // A code's highest bit is written first.
    std::uint32_t reversed = 0;
    for (std::uint32_t number = next[length]++, bit = 0; bit < length; ++bit, number >>= 1)
      reversed = reversed << 1 | (number & 1);
    code.push_back({reversed, length});
  }
  return code;
}

}  // namespace isopleth
