// An enumeration and the names that users know it by, side by side:
//
//   enum class Recompute { none, full };
//   inline constexpr auto recompute_names =
//       enum_names<Recompute>({{Recompute::none, "none"}, {Recompute::full, "full"}});
//
// The rows may be in any order. A gap among them, or an enumerator named twice, does not compile.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth {

/// By enumerator.
template <class Enum, std::size_t Size>
struct EnumNames : std::array<std::string_view, Size> {
  [[nodiscard]] constexpr std::string_view of(Enum value) const {
    return this->at(static_cast<std::size_t>(value));
  }

  [[nodiscard]] constexpr std::optional<Enum> find(std::string_view name) const {
    const auto found = std::find(this->begin(), this->end(), name);
    if (found == this->end()) return std::nullopt;
    return static_cast<Enum>(found - this->begin());
  }

  /// For a parameter's `choices` or a model's `bottlenecks`.
  [[nodiscard]] std::vector<std::string> list() const { return {this->begin(), this->end()}; }
};

/// Puts each row's `second` in the place of its `first`, which is an enumerator.
template <class Rows, class Places>
constexpr void place_by_enumerator(const Rows& rows, Places& places) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto row = std::find_if(std::begin(rows), std::end(rows), [&](const auto& one) {
      return static_cast<std::size_t>(one.first) == i;
    });
    if (row == std::end(rows)) throw std::logic_error("each enumerator needs exactly one row");
    places[i] = row->second;
  }
}

template <class Enum, std::size_t Size>
consteval EnumNames<Enum, Size> enum_names(
    // NOLINTNEXTLINE(*-avoid-c-arrays): only an array takes its size from a braced list.
    const std::pair<Enum, std::string_view> (&rows)[Size]) {
  EnumNames<Enum, Size> names{};
  place_by_enumerator(rows, names);
  return names;
}

/// The same for rows that hold more than a name, such as a model's reasons.
template <class Enum, class Item>
std::vector<Item> by_enumerator(const std::vector<std::pair<Enum, Item>>& rows) {
  std::vector<Item> items(rows.size());
  place_by_enumerator(rows, items);
  return items;
}

}  // namespace isopleth
