// The KV that requests leave on a rank between their rounds. When its room is needed, that which
// has been idle longest goes first, from its end.
#pragma once

#include <algorithm>
#include <list>
#include <unordered_map>

#include "models/serving/event/run_log.hpp"
#include "models/serving/workload/host_cache.hpp"

namespace isopleth::serving {

class KeptContexts {
 public:
  [[nodiscard]] Count total() const { return total_; }

  /// By the round that will want them.
  [[nodiscard]] Count tokens_for(RequestId id) const {
    const auto found = total_ > 0 ? places_.find(id) : places_.end();
    return found == places_.end() ? 0 : found->second->tokens;
  }

  void keep(RequestId id, Count tokens) {
    places_[id] = idle_.insert(idle_.end(), {id, tokens});
    total_ += tokens;
  }

  void drop(RequestId id) {
    if (total_ == 0) return;
    if (const auto place = places_.extract(id)) {
      total_ -= place.mapped()->tokens;
      idle_.erase(place.mapped());
    }
  }

  /// Into the `host`, if there is one.
  void evict_down_to(Count tokens, HostCache* host) {
    while (total_ > tokens) {
      Context& oldest = idle_.front();
      if (host != nullptr) host->store_context(oldest.id, std::min(oldest.tokens, total_ - tokens));
      if (oldest.tokens <= total_ - tokens) {
        drop(oldest.id);
      } else {
        oldest.tokens -= total_ - tokens;
        total_ = tokens;
      }
    }
  }

 private:
  struct Context {
    RequestId id;
    Count tokens;
  };

  std::list<Context> idle_;
  std::unordered_map<RequestId, std::list<Context>::iterator> places_;
  Count total_ = 0;
};

}  // namespace isopleth::serving
