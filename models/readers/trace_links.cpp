#include "models/readers/trace_links.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "models/core/error.hpp"

namespace isopleth {
namespace {

/// A whole number stands for itself, even as pandas writes one among missing values: "55.0".
std::uint64_t key_of(std::string_view name) {
  if (name.ends_with(".0")) name.remove_suffix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  return error == std::errc{} && end == name.data() + name.size()
             ? number
             : std::hash<std::string_view>{}(name);
}

}  // namespace

std::uint32_t BlockNumbers::number_of(std::uint32_t before, std::string_view hash) {
  const std::uint64_t key = key_of(hash);
  const auto next = static_cast<std::uint32_t>(hashes_.size());
  const bool is_after_last = before + 1 == next;
  if (!is_after_last) {
    if (continues_last_[before + 1] && hashes_[before + 1] == key) return before + 1;
    const auto [branch, is_new] = branches_.try_emplace({before, key}, next);
    if (!is_new) return branch->second;
  }
  hashes_.push_back(key);
  continues_last_.push_back(is_after_last);
  return next;
}

void Conversations::add(std::string_view chat, std::string_view parent) {
  if (!parent.empty() && parent != "-1" && parent != "-1.0") {
    later_turns_.push_back(static_cast<std::uint32_t>(chats_.size()));
    parents_.push_back(key_of(parent));
  }
  chats_.push_back(key_of(chat));
}

/// Where several rows have the parent's name, it is the latest before its child.
std::size_t Conversations::link(TraceRows& rows, std::vector<std::uint32_t> order) && {
  if (parents_.empty()) return 0;
  std::vector<std::uint32_t> row_of(order.size());
  for (std::uint32_t row = 0; row < order.size(); ++row) row_of[order[row]] = row;
  const auto chat_and_row = [&](std::uint32_t place) {
    return std::pair(chats_[place], row_of[place]);
  };
  std::ranges::sort(order, {}, chat_and_row);

  std::size_t orphans = 0;
  for (std::size_t i = 0; i < parents_.size(); ++i) {
    const std::uint32_t row = row_of[later_turns_[i]];
    const auto after =
        std::ranges::lower_bound(order, std::pair(parents_[i], row), {}, chat_and_row);
    if (after != order.begin() && chats_[*std::prev(after)] == parents_[i]) {
      parents_[i] = row_of[*std::prev(after)];
    } else if (after != order.end() && chats_[*after] == parents_[i]) {
      throw InputError(
          "the parent of the request on line {} is on line {}, and does not arrive before it; "
          "check their timestamp, turn and parent_chat_id",
          rows.lines[row], rows.lines[row_of[*after]]);
    } else {
      parents_[i] = no_parent;
      ++orphans;
    }
  }
  rows.parents = std::move(order);
  std::ranges::fill(rows.parents, no_parent);
  for (std::size_t i = 0; i < parents_.size(); ++i)
    rows.parents[row_of[later_turns_[i]]] = static_cast<std::uint32_t>(parents_[i]);
  return orphans;
}

}  // namespace isopleth
