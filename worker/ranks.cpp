#include "worker/ranks.hpp"

#include <stdexcept>
#include <thread>
#include <utility>

#include "worker/mpi_channel.hpp"

namespace isopleth {
namespace {

using std::chrono::microseconds;
using Health = Communicator::Health;

constexpr int master_rank = 0;
/// Not every launcher ends the other ranks when one dies, so the master sends a heartbeat. Its
/// silence is counted in idle polls, which stand still while a job is suspended: about five
/// minutes.
constexpr double heartbeat_seconds = 10;
constexpr int most_silent_polls = 300'000;
/// For ranks to confirm that they have stopped, counted from the last that did.
constexpr std::chrono::seconds longest_shutdown{3};
/// For a rank to take the ending. One that had no work may still be starting up.
constexpr double longest_ending_seconds = 10;

/// The tag of a task or its result is `first_thread_tag` plus its worker's number within the rank.
enum Tag { setup_tag, stop_tag, heartbeat_tag, ending_tag, first_thread_tag };

class RankTransport final : public Transport {
 public:
  RankTransport(MpiChannel& channel, const Buffer& setup, std::unique_ptr<Transport> local)
      : channel_(channel), threads_(local->workers()), local_(std::move(local)) {
    channel_.send_to_all(setup_tag, setup);
  }

  /// Each rank confirms after its last message, so that none is left in flight.
  // NOLINTNEXTLINE(bugprone-exception-escape): an empty message is never too long to send.
  ~RankTransport() override {
    if (channel_.is_orphaned()) return;
    channel_.send_to_all(stop_tag);
    auto deadline = std::chrono::steady_clock::now() + longest_shutdown;
    local_.reset();
    for (int stopped = 1; stopped < channel_.ranks() && channel_.is_sound();) {
      if (const std::optional<MpiMessage> message = channel_.probe()) {
        stopped += message->tag == stop_tag ? 1 : 0;
        deadline = std::chrono::steady_clock::now() + longest_shutdown;
      } else {
        if (std::chrono::steady_clock::now() > deadline) channel_.note_lost_rank();
        std::this_thread::sleep_for(channel_.pause());
      }
    }
  }

  [[nodiscard]] int workers() const override { return channel_.ranks() * threads_; }

  void send(Message message) override {
    const int rank = message.worker / threads_;
    if (rank == master_rank) {
      local_->send(std::move(message));
    } else {
      channel_.send({rank, first_thread_tag + message.worker % threads_, std::move(message.bytes)});
    }
  }

  std::optional<Message> receive(microseconds patience) override {
    if (now() - last_heartbeat_ > heartbeat_seconds) {
      channel_.send_to_listeners(heartbeat_tag);
      last_heartbeat_ = now();
    }
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (true) {
      if (std::optional<MpiMessage> message = channel_.poll()) {
        return Message{message->rank * threads_ + message->tag - first_thread_tag,
                       std::move(message->bytes)};
      }
      std::optional<Message> message = local_->receive(channel_.pause());
      if (message || std::chrono::steady_clock::now() >= deadline) return message;
    }
  }

 private:
  MpiChannel& channel_;
  int threads_;
  std::unique_ptr<Transport> local_;
  double last_heartbeat_ = 0;
};

}  // namespace

Ranks::Ranks(Communicator& communicator) : shared_(communicator) {
  if (!communicator.handle) return;
  if (communicator.health != Health::sound)
    throw std::runtime_error("an earlier run lost a rank; start the job again, and it resumes");
  MPI_Comm duplicate = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_Comm_f2c(*communicator.handle), &duplicate);
  own_.handle = MPI_Comm_c2f(duplicate);
  channel_ = std::make_unique<MpiChannel>(own_, shared_);
}

Ranks::~Ranks() {
  if (!own_.handle || shared_.health != Health::sound) return;
  MPI_Comm duplicate = MPI_Comm_f2c(*own_.handle);
  // The others would wait for ever for a rank that broke off.
  if (has_ended_) {
    MPI_Comm_free(&duplicate);
  } else {
    shared_.health = Health::rank_lost;
  }
}

std::unique_ptr<Transport> Ranks::connect(const Buffer& setup, std::unique_ptr<Transport> local) {
  if (!use_mpi()) return local;
  auto transport = std::make_unique<RankTransport>(*channel_, setup, std::move(local));
  is_connected_ = true;
  return transport;
}

void Ranks::announce(const Buffer& ending) {
  has_ended_ = true;
  if (!use_mpi() || shared_.health == Health::launcher_lost) return;
  if (!is_connected_) channel_->send_to_all(stop_tag);
  channel_->send_to_all(ending_tag, ending);
  // MPI could not be ended in order with a rank that has frozen since it stopped.
  channel_->flush(longest_ending_seconds);
}

std::optional<Buffer> Ranks::await_setup() {
  MpiMessage message = channel_->wait();
  if (message.tag == stop_tag) return std::nullopt;
  return std::move(message.bytes);
}

void Ranks::relay(Transport& local) {
  MpiChannel& channel = *channel_;
  for (int silence = 0;; ++silence) {
    if (silence > most_silent_polls) {
      channel.note_lost_rank();
      throw std::runtime_error("the master has gone silent");
    }
    if (std::optional<MpiMessage> message = channel.poll()) {
      silence = 0;
      if (message->tag == stop_tag) break;
      if (message->tag != heartbeat_tag)
        local.send({message->tag - first_thread_tag, std::move(message->bytes)});
    } else if (std::optional<Message> result = local.receive(channel.pause())) {
      channel.send({master_rank, first_thread_tag + result->worker, std::move(result->bytes)});
    }
  }
  channel.send({master_rank, stop_tag});
}

Buffer Ranks::await_ending() {
  Buffer ending = channel_->wait().bytes;
  channel_->flush(longest_ending_seconds);
  has_ended_ = true;
  return ending;
}

}  // namespace isopleth
