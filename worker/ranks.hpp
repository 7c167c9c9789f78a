// One run's traffic between MPI ranks. Every rank computes on worker threads while its main thread
// carries messages, so rank 0 works as well as directs. Nothing here blocks inside MPI while it
// waits, since a blocking receive spins a whole core, and a frozen rank would never answer.
#pragma once

#include <memory>
#include <optional>

#include "worker/communicator.hpp"
#include "worker/transport.hpp"

namespace isopleth {

class MpiChannel;

class Ranks {
 public:
  /// On every rank at once. The run gets a duplicate of the communicator, so that it meets no
  /// message of an earlier run, or of the caller's.
  explicit Ranks(Communicator& communicator);
  ~Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  [[nodiscard]] bool use_mpi() const { return own_.handle.has_value(); }
  [[nodiscard]] bool is_master() const { return own_.rank() == 0; }
  [[nodiscard]] int count() const { return own_.size(); }

  /// On the master, at most once: sends the other ranks their setup, and joins their workers to its
  /// own. Each rank must start as many as `local` has.
  std::unique_ptr<Transport> connect(const Buffer& setup, std::unique_ptr<Transport> local);
  /// On the master, last: tells the other ranks how the run ended.
  void announce(const Buffer& ending);

  /// On the other ranks, in this order. The setup is nothing if there is no work; then there is
  /// nothing to relay either.
  std::optional<Buffer> await_setup();
  /// Carries messages between the master and `local` until the master stops.
  void relay(Transport& local);
  Buffer await_ending();

 private:
  Communicator& shared_;
  Communicator own_;
  std::unique_ptr<MpiChannel> channel_;
  bool is_connected_ = false, has_ended_ = false;
};

}  // namespace isopleth
