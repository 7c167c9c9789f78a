#include "analysis/readers.hpp"

#include <numbers>
#include <numeric>

namespace isopleth {
namespace {

std::vector<Score> scores_on(Scan& scan, const std::vector<Goal>& goals) {
  std::vector<Score> scores;
  scores.reserve(goals.size());
  for (const Goal& goal : goals) scores.emplace_back(scan, goal);
  return scores;
}

/// Steps of this length, round and round, reach each of `count` places once and spread evenly.
Index scattering_stride(Index count) {
  if (count > std::numeric_limits<std::uint32_t>::max()) return 1;  // Products would overflow.
  auto stride = static_cast<Index>(static_cast<double>(count) / std::numbers::phi);
  while (std::gcd(stride, count) != 1) ++stride;
  return stride;
}

}  // namespace

BoxReader::BoxReader(const Scan& whole, const std::vector<Goal>& goals,
                     const std::vector<std::string>& where)
    : scan(whole, Scan::ForAnyThread{}), scores(scores_on(scan, goals)), filter(scan, where) {}

BoxReaders::BoxReaders(const Scan& scan, std::vector<Goal> goals, std::vector<std::string> where)
    : scan_(scan),
      goals_(std::move(goals)),
      where_(std::move(where)),
      tiles_(scan.tiles()),
      stride_(scattering_stride(tiles_.size())) {
  pool_for(1);
}

OrderedPool BoxReaders::pool_for(Index items) {
  const OrderedPool pool{.threads = std::clamp<Index>(items, 1, scan_.budget().threads)};
  while (readers_.size() < pool.threads) readers_.emplace_back(scan_, goals_, where_);
  return pool;
}

Box BoxReaders::scattered_tile(Index item) const {
  return moved(tiles_.box(item * stride_ % tiles_.size()), scan_.region().origin);
}

Tally BoxReaders::tally() const {
  Tally sum = readers_.front().filter.tally();
  for (std::size_t i = 1; i < readers_.size(); ++i) sum.add(readers_[i].filter.tally());
  // Which misses a filter weighs before it first admits a cell depends on the threads.
  for (Limit& limit : std::span(sum.limits).last(sum.admitted > 0 ? where_.size() : 0))
    limit.nearest = {};
  return sum;
}

}  // namespace isopleth
