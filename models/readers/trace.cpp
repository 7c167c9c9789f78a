#include "models/readers/trace.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace isopleth {
namespace {

/// Follows each cycle of `order`, so that the items are never held twice.
template <class Item>
void permute(std::vector<Item>& items, const std::vector<std::uint32_t>& order) {
  std::vector<bool> is_placed(items.size());
  for (std::size_t start = 0; start < items.size(); ++start) {
    const Item first = items[start];
    for (std::size_t i = start; !is_placed[i]; i = order[i]) {
      items[i] = order[i] == start ? first : items[order[i]];
      is_placed[i] = true;
    }
  }
}

}  // namespace

std::vector<std::uint32_t> TraceRows::sort_by_arrival(std::span<const std::uint32_t> turns) {
  std::vector<std::uint32_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_before = [&](std::uint32_t a, std::uint32_t b) {
    if (requests[a].arrival != requests[b].arrival || turns.empty())
      return requests[a].arrival < requests[b].arrival;
    return turns[a] < turns[b];
  };
  if (std::ranges::is_sorted(order, is_before)) return order;
  std::ranges::stable_sort(order, is_before);
  permute(requests, order);
  permute(lines, order);
  permute(parents, order);
  if (parents.empty()) return order;
  std::vector<std::uint32_t> places(order.size());
  for (std::uint32_t i = 0; i < order.size(); ++i) places[order[i]] = i;
  for (std::uint32_t& parent : parents) {
    if (parent != no_parent) parent = places[parent];
  }
  return order;
}

void Trace::set_rows(TraceRows rows) {
  requests = SharedSpan(std::move(rows.requests));
  lines = SharedSpan(std::move(rows.lines));
  parents = SharedSpan(std::move(rows.parents));
  prefix_blocks = SharedSpan(std::move(rows.prefix_blocks));
}

}  // namespace isopleth
