#include "models/serving/workload/prefix_cache.hpp"

#include <algorithm>

namespace isopleth::serving {

PrefixCache::Match PrefixCache::match(Prefix prefix) const {
  Match found;
  for (const std::uint32_t number : prefix) {
    const auto block = blocks_.find(number);
    if (block == blocks_.end()) break;
    ++found.present;
    if (block->second.holders > 0) ++found.held;
  }
  return found;
}

void PrefixCache::hold(Prefix prefix) {
  for (const std::uint32_t number : prefix) {
    const auto [block, is_new] = blocks_.try_emplace(number);
    if (!is_new && block->second.holders == 0) idle_.erase(block->second.place_in_idle);
    ++block->second.holders;
  }
  holds_ += std::ssize(prefix);
}

/// From the end, so that a block is never evicted before one that continues it.
void PrefixCache::release(Prefix prefix, Count computed) {
  for (std::size_t i = prefix.size(); i-- > 0;) {
    Block& block = blocks_.at(prefix[i]);
    if (--block.holders > 0) continue;
    if (static_cast<Count>(i) < computed) {
      block.place_in_idle = idle_.insert(idle_.end(), prefix[i]);
      block.unshared_before = unshared_;
    } else {
      blocks_.erase(prefix[i]);
    }
  }
  holds_ -= std::ssize(prefix);
}

void PrefixCache::evict_down_to(double idle_blocks, HostCache* host) {
  const auto excess = [&] { return real(idle()) + (unshared_ - unshared_gone_) - idle_blocks; };
  const auto evict_unshared = [&](double gone) {
    if (host != nullptr) host->store_unwanted_blocks(gone - unshared_gone_);
    unshared_gone_ = gone;
  };
  for (; !idle_.empty() && excess() > 0; idle_.pop_front()) {
    const auto oldest = blocks_.find(idle_.front());
    if (unshared_gone_ + excess() <= oldest->second.unshared_before) break;
    evict_unshared(std::max(unshared_gone_, oldest->second.unshared_before));
    if (host != nullptr) host->store_block(oldest->first);
    blocks_.erase(oldest);
  }
  evict_unshared(std::min(unshared_, unshared_gone_ + std::max(0.0, excess())));
}

}  // namespace isopleth::serving
