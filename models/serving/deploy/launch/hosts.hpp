// Which GPUs of which hosts each replica takes.
#pragma once

#include "models/serving/deploy/launch/job.hpp"

namespace isopleth::serving::launch {

/// Engines want as many of a replica's GPUs on each host, and a rank either on one host or on
/// whole ones.
Count hosts_spanned(const Layout& layout, Count gpus_per_host);

struct Placed {
  const Pool* pool;
  /// It goes on to the hosts after this one, if it spans several.
  Count host, first_gpu;
  Count port;

  /// Beside the server's own, for its pool's transfers of KV.
  static constexpr Count side_port_offset = 1000;

  [[nodiscard]] std::string address() const { return fmt::format("$HOST{}:{}", host, port); }
};

struct Hosts {
  /// The kind in each host.
  std::vector<const Gpu*> gpus{};
  std::vector<Placed> replicas{};

  [[nodiscard]] std::vector<Placed> of(const Pool& pool) const;
};

/// Where clients send their requests, on the first host.
inline constexpr Count front_port = 8000;

/// The largest first, each on the first host of its kind with room.
Hosts place_on_hosts(const Job& job);

}  // namespace isopleth::serving::launch
