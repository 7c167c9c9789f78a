#include "worker/mpi_channel.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

namespace isopleth {

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests are tested, and never waited for.
bool MpiChannel::Transfer::is_done() {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

MpiChannel::MpiChannel(const Communicator& own, Communicator& shared)
    : ranks_(own.size()), comm_(MPI_Comm_f2c(own.handle.value())), shared_(shared) {}

MpiChannel::~MpiChannel() {
  for (const std::list<Transfer>* transfers : {&sending_, &receiving_}) {
    for (const Transfer& transfer : *transfers) shared_.under_way.push_back(transfer.bytes);
  }
}

bool MpiChannel::is_orphaned() {
  if (getppid() != launcher_) shared_.health = Communicator::Health::launcher_lost;
  return shared_.health == Communicator::Health::launcher_lost;
}

void MpiChannel::start_sending(Transfer transfer, bool is_synchronous) {
  if (!std::in_range<int>(transfer.bytes->size()))
    throw std::runtime_error("a message exceeds MPI's limit of 2 GB");
  auto& [rank, tag, bytes, request] = sending_.emplace_back(std::move(transfer));
  (is_synchronous ? MPI_Issend : MPI_Isend)(bytes->data(), static_cast<int>(bytes->size()),
                                            MPI_BYTE, rank, tag, comm_, &request);
  last_move_ = std::chrono::steady_clock::now();
}

void MpiChannel::send(MpiMessage message) {
  start_sending({message.rank, message.tag, std::make_shared<Buffer>(std::move(message.bytes))},
                false);
}

void MpiChannel::send_to_all(int tag, Buffer bytes) {
  const auto shared_bytes = std::make_shared<Buffer>(std::move(bytes));
  for (int rank = 1; rank < ranks_; ++rank) start_sending({rank, tag, shared_bytes}, true);
}

void MpiChannel::send_to_listeners(int tag) {
  forget_sent();
  std::vector<bool> is_behind(static_cast<std::size_t>(ranks_));
  for (const Transfer& transfer : sending_)
    is_behind[static_cast<std::size_t>(transfer.rank)] = true;
  const auto nothing = std::make_shared<Buffer>();
  for (int rank = 1; rank < ranks_; ++rank) {
    if (!is_behind[static_cast<std::size_t>(rank)]) start_sending({rank, tag, nothing}, true);
  }
}

bool MpiChannel::start_receiving() {
  int arrived = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  // A first probe that finds nothing may only then take in what has come.
  for (int attempt = 0; attempt < 2 && arrived == 0; ++attempt)
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &arrived, &message, &status);
  if (arrived == 0) return false;
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  Transfer& transfer = receiving_.emplace_back(Transfer{
      status.MPI_SOURCE, status.MPI_TAG, std::make_shared<Buffer>(static_cast<std::size_t>(size))});
  MPI_Imrecv(transfer.bytes->data(), size, MPI_BYTE, &message, &transfer.request);
  last_move_ = std::chrono::steady_clock::now();
  return true;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

std::optional<MpiMessage> MpiChannel::probe() {
  do {
    for (auto next = receiving_.begin(); next != receiving_.end(); ++next) {
      const bool is_first_of_its_rank =
          std::ranges::find(receiving_, next->rank, &Transfer::rank) == next;
      if (!is_first_of_its_rank || !next->is_done()) continue;
      MpiMessage message{next->rank, next->tag, std::move(*next->bytes)};
      receiving_.erase(next);
      return message;
    }
  } while (start_receiving());
  return std::nullopt;
}

std::optional<MpiMessage> MpiChannel::poll() {
  if (is_orphaned()) throw std::runtime_error("the launcher of the ranks has gone");
  return probe();
}

MpiMessage MpiChannel::wait() {
  while (true) {
    if (std::optional<MpiMessage> message = poll()) return std::move(*message);
    std::this_thread::sleep_for(pause());
  }
}

void MpiChannel::forget_sent() {
  if (std::erase_if(sending_, [](Transfer& transfer) { return transfer.is_done(); }) > 0)
    last_move_ = std::chrono::steady_clock::now();
}

double MpiChannel::seconds_still() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - last_move_).count();
}

void MpiChannel::flush(double patience) {
  for (forget_sent(); !sending_.empty() && is_sound() && !is_orphaned(); forget_sent()) {
    if (seconds_still() > patience) return note_lost_rank();
    std::this_thread::sleep_for(pause());
  }
}

/// A long message moves only while both its ranks call MPI. One that has stood still for a while is
/// a frozen rank's, and is not worth a core.
std::chrono::microseconds MpiChannel::pause() {
  constexpr std::chrono::microseconds idle{1000};
  constexpr std::chrono::microseconds busy{50};
  constexpr double longest_transfer = 2;
  forget_sent();
  return (sending_.empty() && receiving_.empty()) || seconds_still() > longest_transfer ? idle
                                                                                        : busy;
}

}  // namespace isopleth
