#include "models/serving/workload/host_cache.hpp"

#include <algorithm>

namespace isopleth::serving {

Count HostCache::leading(Blocks blocks) const {
  return std::ranges::find_if(blocks,
                              [&](std::uint32_t block) { return !blocks_.contains(block); }) -
         blocks.begin();
}

Count HostCache::tokens_for(std::uint32_t round) const {
  const auto place = contexts_.find(round);
  return place == contexts_.end() ? 0 : static_cast<Count>(place->second->tokens);
}

void HostCache::store(const Entry& entry) {
  if (entry.tokens <= 0) return;
  used_ += entry.tokens;
  if (entry.kind != Kind::unwanted) {
    places_of(entry.kind)[entry.number] = entries_.insert(entries_.end(), entry);
  } else if (!entries_.empty() && entries_.back().kind == Kind::unwanted) {
    entries_.back().tokens += entry.tokens;
  } else {
    entries_.push_back(entry);
  }
  evict();
}

double HostCache::take(Places& places, std::uint32_t number) {
  const auto place = places.extract(number);
  if (!place) return 0;
  const double tokens = place.mapped()->tokens;
  used_ -= tokens;
  entries_.erase(place.mapped());
  return tokens;
}

/// A part of a block is of no use.
void HostCache::evict() {
  for (; used_ > capacity_ && !entries_.empty(); entries_.pop_front()) {
    Entry& oldest = entries_.front();
    if (oldest.kind != Kind::block && oldest.tokens > used_ - capacity_) {
      oldest.tokens -= used_ - capacity_;
      used_ = capacity_;
      return;
    }
    used_ -= oldest.tokens;
    if (oldest.kind != Kind::unwanted) places_of(oldest.kind).erase(oldest.number);
  }
}

}  // namespace isopleth::serving
