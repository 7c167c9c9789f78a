// Messages between ranks. No call waits for another rank, which may be frozen at any moment, even
// in the middle of a long message. MPI's default error handler ends the job, so no call here
// returns a failure.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <optional>

#include <mpi.h>
#include <unistd.h>

#include "worker/communicator.hpp"

namespace isopleth {

struct MpiMessage {
  int rank = 0;
  int tag = 0;
  Buffer bytes{};
};

class MpiChannel {
 public:
  /// What goes wrong on `own` is noted in `shared`, which must outlive this.
  MpiChannel(const Communicator& own, Communicator& shared);
  MpiChannel(const MpiChannel&) = delete;
  MpiChannel& operator=(const MpiChannel&) = delete;
  /// Leaves to `shared` the messages that are still under way.
  ~MpiChannel();

  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] bool is_sound() const { return shared_.health == Communicator::Health::sound; }
  void note_lost_rank() { shared_.health = Communicator::Health::rank_lost; }
  /// A launcher that is killed outright cannot end its ranks, and rank 0 would keep the lock.
  bool is_orphaned();

  void send(MpiMessage message);
  /// From rank 0. Such a message is under way until its rank has begun to receive it.
  void send_to_all(int tag, Buffer bytes = {});
  /// The same, but only to ranks with nothing under way. Messages that pile up for a frozen rank
  /// would use up the buffers that MPI shares among all.
  void send_to_listeners(int tag);

  /// The next message that has arrived whole. Those of one rank keep their order.
  std::optional<MpiMessage> probe();
  /// The same, but it throws if the launcher has gone.
  std::optional<MpiMessage> poll();
  MpiMessage wait();

  /// Waits until all is sent. If nothing moves for `patience` seconds, a rank is lost.
  void flush(double patience);
  /// How long to rest before polling again.
  std::chrono::microseconds pause();

 private:
  struct Transfer {
    int rank = 0;
    int tag = 0;
    std::shared_ptr<Buffer> bytes;
    MPI_Request request = MPI_REQUEST_NULL;

    bool is_done();
  };

  void start_sending(Transfer transfer, bool is_synchronous);
  bool start_receiving();
  void forget_sent();
  [[nodiscard]] double seconds_still() const;

  int ranks_;
  MPI_Comm comm_;
  Communicator& shared_;
  std::list<Transfer> sending_, receiving_;
  /// When a transfer last began or ended.
  std::chrono::steady_clock::time_point last_move_ = std::chrono::steady_clock::now();
  pid_t launcher_ = getppid();
};

}  // namespace isopleth
