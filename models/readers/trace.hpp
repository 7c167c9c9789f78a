// Requests in order of arrival. A copy of a trace shares its rows, so one of any size is held once,
// however many threads and simulations read it.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/core/units.hpp"

namespace isopleth {

/// Items that never change, and last as long as any copy of it does.
template <class Item>
class SharedSpan : public std::span<const Item> {
 public:
  SharedSpan() = default;
  explicit SharedSpan(std::vector<Item> items)
      : SharedSpan(std::make_shared<const std::vector<Item>>(std::move(items))) {}

 private:
  explicit SharedSpan(std::shared_ptr<const std::vector<Item>> items)
      : std::span<const Item>(*items), items_(std::move(items)) {}

  std::shared_ptr<const std::vector<Item>> items_;
};

struct Request {
  /// In mean gaps between arrivals, so that they come at one a second on average.
  Seconds arrival = 0;
  std::int32_t input = 0;
  std::int32_t output = 0;
  /// Its run of `Trace::prefix_blocks`: the whole blocks of its prompt that others may share.
  std::uint32_t first_block = 0;
  std::uint32_t blocks = 0;
};

inline constexpr std::uint32_t no_parent = std::numeric_limits<std::uint32_t>::max();

/// A trace while it is made. Those that it lacks are empty.
struct TraceRows {
  std::vector<Request> requests{};
  /// For each request, its line in the file.
  std::vector<std::uint32_t> lines{};
  /// For each request, the earlier one whose answer it waits for, or `no_parent`.
  std::vector<std::uint32_t> parents{};
  /// Two blocks have one number only if they and all before them are the same.
  std::vector<std::uint32_t> prefix_blocks{};

  /// Requests that arrive together go by their `turns`, if there are any, or else keep their order.
  /// Returns each one's place before.
  std::vector<std::uint32_t> sort_by_arrival(std::span<const std::uint32_t> turns = {});
};

struct Trace {
  /// Such as "Azure".
  std::string format{};
  /// As in `TraceRows`, and from time zero.
  SharedSpan<Request> requests{};
  SharedSpan<std::uint32_t> lines{}, parents{}, prefix_blocks{};
  std::int32_t prefix_block_tokens = 0;

  bool has_arrivals = false;
  /// Requests a second, as recorded; infinite if they all arrive at once.
  double rate = 0;
  /// Rows without input or output tokens, which is how a failed request is recorded.
  std::size_t failed_rows = 0;
  /// Those with some hashes, but not one for each whole block.
  std::size_t rows_short_of_hashes = 0;
  /// Those whose parent is not in the trace.
  std::size_t orphans = 0;

  void set_rows(TraceRows rows);
};

inline std::span<const std::uint32_t> prefix_of(const Trace& trace, const Request& request) {
  return trace.prefix_blocks.subspan(request.first_block, request.blocks);
}

}  // namespace isopleth
