// Reads the boxes of a scan's region on all cores. Each thread inflates a box and digests it, and
// the calling thread takes the digests in order.
#pragma once

#include <deque>

#include "analysis/goal.hpp"
#include "analysis/ordered_pool.hpp"
#include "analysis/tally.hpp"

namespace isopleth {

/// One thread's own scan, goals and conditions.
struct BoxReader {
  BoxReader(const Scan& whole, const std::vector<Goal>& goals,
            const std::vector<std::string>& where);

  Scan scan;
  std::vector<Score> scores;
  CellFilter filter;
};

class BoxReaders {
 public:
  /// Throws an `InputError` for a bad formula.
  BoxReaders(const Scan& scan, std::vector<Goal> goals, std::vector<std::string> where);

  /// For each item, loads `box_of(item)` and calls `digest(reader, item, Digest&)`, both on any
  /// thread; and then `take(item, Digest&)` on this one, in order. Digests are reused as they are.
  template <class Digest, class BoxOf, class Digester, class Taker>
  void read(Index items, BoxOf box_of, Digester digest, Taker take) {
    const OrderedPool pool = pool_for(items);
    std::vector<Digest> digests(pool.slots());
    const auto prepare = [&](std::size_t thread, Index item) {
      readers_[thread].scan.load(box_of(item));
      digest(readers_[thread], item, digests[item % digests.size()]);
    };
    pool.run(items, prepare, [&](Index item) {
      scan_.cube().allow_stop();
      take(item, digests[item % digests.size()]);
    });
  }

  /// The same for every tile, with `digest(reader, Digest&)` and `take(Digest&)`. Their order is
  /// scattered, so that the first few are a fair sample and a search soon has a good bound.
  template <class Digest, class Digester, class Taker>
  void read_tiles(Digester digest, Taker take) {
    read<Digest>(
        tiles_.size(), [&](Index item) { return scattered_tile(item); },
        [&](BoxReader& reader, Index /*item*/, Digest& into) { digest(reader, into); },
        [&](Index /*item*/, Digest& from) { take(from); });
  }

  /// Of all that the readers' filters have judged.
  [[nodiscard]] Tally tally() const;

 private:
  OrderedPool pool_for(Index items);
  [[nodiscard]] Box scattered_tile(Index item) const;

  const Scan& scan_;
  std::vector<Goal> goals_;
  std::vector<std::string> where_;
  Grid tiles_;
  Index stride_;
  std::deque<BoxReader> readers_;
};

}  // namespace isopleth
