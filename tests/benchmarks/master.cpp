// Prints the master's tables of docs/speed.md: what a tile costs it, and how busy it keeps 10,000
// simulated workers. The journal goes into the temporary folder, so set TMPDIR to measure another
// disk.
#include "orchestrator/master.hpp"

#include <ctime>
#include <deque>

#include <fmt/core.h>

#include "tests/support/scratch.hpp"
#include "tests/support/simulated_cluster.hpp"

namespace isopleth::testing {
namespace {

constexpr int workers = 10'000;
constexpr Seconds tile_seconds = 0.1;
/// Those of bench_store.toml.
const Shape tile = {4, 8, 6, 4, 4, 4, 3, 3};

/// Every answer is ready at once, in the order of the tasks. They are made beforehand, since that
/// time is not the master's.
class InstantCluster final : public Transport {
 public:
  /// Without `sent_bytes`, each record is said to be in a shard.
  InstantCluster(Index items, std::optional<std::size_t> sent_bytes) {
    for (Index item = 0; item < items; ++item) {
      TaskResult result{.item = item};
      if (sent_bytes) {
        result.record = encode_record({.item = item, .chunks = {Buffer(*sent_bytes, 1)}});
      } else {
        result.place = {.offset = item << 20, .size = 1 << 20};
      }
      answers_.push_back(pack(result));
    }
  }

  [[nodiscard]] int workers() const override { return testing::workers; }
  void send(Message message) override { asked_.push_back(message.worker); }

  std::optional<Message> receive(std::chrono::microseconds /*patience*/) override {
    if (asked_.empty()) return std::nullopt;
    Message message{asked_.front(), std::move(answers_.front())};
    asked_.pop_front();
    answers_.pop_front();
    return message;
  }

 private:
  std::deque<int> asked_;
  std::deque<Buffer> answers_;
};

struct Cost {
  Seconds wall, cpu;
};

/// For each item.
Cost serve(Index items, Transport& cluster) {
  const ScratchFolder folder;
  Shape space = tile;
  space.front() *= items;
  Journal journal = Journal::lock(folder / "journal");
  journal.start({.tiling = {.cells = {space, tile}}});
  journal.open_shards();
  ProgressMeter progress([](const Progress&) {}, volume(space));
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  Master(journal, cluster).fill(progress);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  const auto count = static_cast<double>(items);
  return {wall.count() / count,
          static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / count};
}

Seconds print_cost(const char* name, Index items, std::optional<std::size_t> sent_bytes) {
  InstantCluster cluster(items, sent_bytes);
  const auto [wall, cpu] = serve(items, cluster);
  fmt::print("| {} | {:.1f} µs | {:.1f} µs | {:.0f} |\n", name, cpu * 1e6, wall * 1e6,
             tile_seconds / wall);
  return wall;
}

void print_busy(const char* name, Index each, SimulatedCluster::Design design) {
  SimulatedCluster cluster(std::move(design));
  serve(each * workers, cluster);
  fmt::print("| {} | {} | {:.1f} s | {:.1f}% |\n", name, each, cluster.now(),
             100 * cluster.busy_share());
}

void print_tables() {
  fmt::print("| A tile's record | CPU time | Wall time | Workers fed |\n|---|--:|--:|--:|\n");
  const Seconds handling = print_cost("In a shard, of any size", 1'000'000, std::nullopt);
  print_cost("Sent, 100 bytes", 500'000, 100);
  print_cost("Sent, 1 MB", 500, 1'000'000);
  fmt::print("\n| An item costs | Items for each worker | Simulated time | Busy |\n");
  fmt::print("|---|--:|--:|--:|\n");
  print_busy(
      "0.1 s", 100,
      {.workers = workers, .cost = [](int, Index) { return tile_seconds; }, .handling = handling});
  for (const Index each : {25, 100})
    print_busy("0.1 to 10 s", each,
               {.workers = workers, .cost = hundredfold_cost, .handling = handling});
}

}  // namespace
}  // namespace isopleth::testing

int main() { isopleth::testing::print_tables(); }
