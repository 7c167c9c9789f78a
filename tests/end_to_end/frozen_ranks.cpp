// Four ranks pass long messages. Rank 1 freezes before it has received one, and rank 2 in the
// middle of sending one. The master prints how many answers it then gets from rank 3.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "worker/ranks.hpp"

namespace isopleth {
namespace {

constexpr std::size_t long_message = 32 << 20;

/// Answers each message with a long one, and may freeze its process once that is on its way.
class Echo final : public Transport {
 public:
  explicit Echo(bool freezes) : freezes_(freezes) {}

  [[nodiscard]] int workers() const override { return 1; }
  void send(Message /*message*/) override { is_asked_ = true; }
  std::optional<Message> receive(std::chrono::microseconds patience) override {
    if (freezes_ && has_answered_) std::raise(SIGSTOP);
    if (!std::exchange(is_asked_, false)) {
      std::this_thread::sleep_for(patience);
      return std::nullopt;
    }
    has_answered_ = true;
    return Message{.bytes = Buffer(long_message)};
  }

 private:
  bool freezes_;
  bool is_asked_ = false, has_answered_ = false;
};

void direct(Ranks& ranks) {
  constexpr int rounds = 5;
  const auto transport = ranks.connect(Buffer(long_message), std::make_unique<Echo>(false));
  for (const int worker : {1, 2}) transport->send({worker, Buffer(long_message)});
  int answers = 0;
  while (answers < rounds) {
    transport->send({3, Buffer(long_message)});
    std::optional<Message> answer;
    while (!answer || answer->worker != 3) answer = transport->receive(std::chrono::seconds(1));
    if (answer->bytes.size() == long_message) ++answers;
  }
  std::printf("%d answers\n", answers);
  std::fflush(stdout);
}

void work(Ranks& ranks, int rank) {
  if (rank == 1) std::raise(SIGSTOP);
  ranks.await_setup();
  Echo echo(rank == 2);
  ranks.relay(echo);
  ranks.await_ending();
}

}  // namespace
}  // namespace isopleth

int main() {  // NOLINT(bugprone-exception-escape)
  isopleth::MpiSession session;
  isopleth::Communicator world = session.world();
  {
    isopleth::Ranks ranks(world);
    if (ranks.is_master()) {
      isopleth::direct(ranks);
      ranks.announce(isopleth::Buffer(isopleth::long_message));
    } else {
      isopleth::work(ranks, world.rank());
    }
  }
  session.end(world.health, EXIT_SUCCESS);
}
