#include "orchestrator/master.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hdf5_schema/assemble.hpp"
#include "hdf5_schema/cube.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/simulated_cluster.hpp"
#include "worker/cube_layout.hpp"
#include "worker/task_handler.hpp"

namespace isopleth::testing {
namespace {

/// Any number of workers, who answer in a random order; it breaks after `lifetime` answers.
class ShuffledTransport final : public Transport {
 public:
  ShuffledTransport(int workers, TaskHandler handler, int lifetime)
      : held(static_cast<std::size_t>(workers)),
        handler_(std::move(handler)),
        lifetime_(lifetime) {}

  [[nodiscard]] int workers() const override { return static_cast<int>(held.size()); }

  void send(Message message) override {
    most_held = std::max(most_held, ++held.at(static_cast<std::size_t>(message.worker)));
    waiting_.push_back(std::move(message));
  }

  std::optional<Message> receive(std::chrono::microseconds /*patience*/) override {
    if (answered == lifetime_) throw std::runtime_error("the network is gone");
    std::swap(waiting_[random_() % waiting_.size()], waiting_.back());
    const Message task = waiting_.back();
    waiting_.pop_back();
    --held.at(static_cast<std::size_t>(task.worker));
    ++answered;
    return Message{task.worker, handler_(task.bytes, {})};
  }

  std::vector<int> held;
  int most_held = 0;
  int answered = 0;

 private:
  TaskHandler handler_;
  int lifetime_;
  std::vector<Message> waiting_;
  std::mt19937 random_{1};
};

TEST(Master, HundredsOfWorkersInAnyOrderGiveEachItemOnceAcrossARestart) {
  const auto shared = std::make_shared<const Sweep>(sweep_from(
      "model = 'toy'\naxes.x = { from = 0, to = 999, step = 1 }\noptimize = { minimize = "
      "'distance', over.y = [4, 1, 3, 0] }"));
  const Tiling tiling{.cells = {{1000}, {1}}, .candidates = {{4}, {1}}};
  const ScratchFolder folder;
  ProgressMeter progress([](const Progress&) {}, 4000);
  {
    Journal journal = Journal::lock(folder / "j");
    journal.start({cube_layout(*shared), tiling});
    ShuffledTransport transport(500, task_handler({worker_for(shared, tiling)}), 1234);
    EXPECT_THROW(Master(journal, transport).fill(progress), std::runtime_error);
    EXPECT_EQ(transport.most_held, 2) << "each worker is kept one item ahead";
  }
  Journal journal = Journal::lock(folder / "j");
  journal.load();
  ShuffledTransport transport(7, task_handler({worker_for(shared, tiling)}), -1);
  Master(journal, transport).fill(progress);
  EXPECT_EQ(transport.answered, 4000 - 1234);

  finish_cube(journal, folder / "cube.h5");
  // y = 1 and y = 3 tie, and the first in the file wins.
  std::vector<double> sums(1000);
  std::iota(sums.begin(), sums.end(), 1);
  std::vector<double> stored;
  Cube(folder / "cube.h5").read(CubeLayout::bottleneck + 1, Box::whole({1000}), stored);
  EXPECT_EQ(stored, sums);
}

class Scheduling : public ::testing::Test {
 protected:
  /// The items that are then missing.
  Index serve(Index items, SimulatedCluster& cluster, const MasterOptions& options = {}) {
    Journal journal = journal_of(items, folder_ / "journal");
    Master(journal, cluster, options).fill(progress_);
    return journal.items_missing();
  }

  ScratchFolder folder_;
  ProgressMeter progress_{[](const Progress&) {}, 1};
};

Seconds one_second(int /*worker*/, Index /*item*/) { return 1; }

TEST_F(Scheduling, KeepsThousandsOfWorkersBusyWhenCostsVaryAHundredfold) {
  SimulatedCluster cluster({.workers = 4096, .cost = hundredfold_cost});
  EXPECT_EQ(serve(Index{4096} * 100, cluster), 0);
  EXPECT_GE(cluster.busy_share(), 0.95);
}

TEST_F(Scheduling, GivesAStalledWorkersItemsToAnother) {
  SimulatedCluster cluster(
      {.workers = 4, .cost = [](int worker, Index) { return worker == 2 ? unbounded : 1; }});
  EXPECT_EQ(serve(90, cluster), 0);
  EXPECT_EQ(cluster.tasks_sent(), 90 + 2) << "only the two that it held are done again";
  EXPECT_LT(cluster.now(), 90.0 / 3 + 5);
}

TEST_F(Scheduling, AnItemThatHangsTakesThreeWorkersAndNoMore) {
  SimulatedCluster cluster(
      {.workers = 10, .cost = [](int, Index item) { return item == 19 ? 1000.0 : 1.0; }});
  EXPECT_EQ(serve(20, cluster), 0);
  EXPECT_EQ(cluster.tasks_sent(), 20 + 2);
}

/// Two ranks of eight workers and a heartbeat thread. The second is frozen.
SimulatedCluster half_frozen(Seconds cost) {
  return SimulatedCluster({.workers = 18,
                           .cost = [cost](int, Index) { return cost; },
                           .is_awake = [](int worker) { return worker < 9; }});
}

TEST_F(Scheduling, AFrozenRankLosesItsItemsWhileFreshOnesRemain) {
  SimulatedCluster cluster = half_frozen(1);
  Journal journal = journal_of(10'000, folder_ / "journal");
  Master(journal, cluster,
         {.stop = [&] { return cluster.now() > 20 ? Stop::drain : Stop::none; },
          .threads_per_rank = 8})
      .fill(progress_);
  EXPECT_EQ(*journal.items().rbegin(), journal.items().size() - 1) << "there is no gap";
  EXPECT_LT(cluster.now(), 23) << "the drain does not wait for the frozen rank";
}

TEST_F(Scheduling, CopiesThatGoToAFrozenRanksIdleThreadsDoNotCount) {
  // Every worker that is awake is busy when the ninth item stalls.
  SimulatedCluster cluster = half_frozen(100);
  EXPECT_EQ(serve(9, cluster,
                  {.stop = [&] { return cluster.now() > 999 ? Stop::now : Stop::none; },
                   .threads_per_rank = 8}),
            0);
  EXPECT_LT(cluster.now(), 201);
}

TEST_F(Scheduling, AFrozenRankDelaysOneBatchOfASearchAndNoOther) {
  for (const auto& [is_paid, wait] : {std::pair{false, 5}, {true, 65}}) {
    SimulatedCluster cluster = half_frozen(1);
    Journal journal = journal_of(160, folder_ / "journal");
    Master master(journal, cluster,
                  {.stop = [&] { return cluster.now() > 999 ? Stop::now : Stop::none; },
                   .is_dear = true,
                   .is_paid = is_paid,
                   .threads_per_rank = 8});
    std::vector<Index> batch(16);
    for (Index first = 0; first < 160; first += 16) {
      std::iota(batch.begin(), batch.end(), first);
      EXPECT_EQ(master.fill(progress_, batch), 16);
    }
    EXPECT_EQ(cluster.tasks_sent(), 160 + 8);
    EXPECT_NEAR(cluster.now(), wait + 10 * 2, 3);
  }
}

TEST_F(Scheduling, ASlowPaidItemOnALiveRankIsPaidForOnce) {
  SimulatedCluster cluster(
      {.workers = 6, .cost = [](int, Index item) { return item == 3 ? 3600.0 : 1.0; }});
  EXPECT_EQ(serve(8, cluster, {.is_dear = true, .is_paid = true, .threads_per_rank = 2}), 0);
  EXPECT_EQ(cluster.tasks_sent(), 8);
}

TEST_F(Scheduling, AfterADeathWorkIsIsolatedOnlyUntilWhatWasOutIsDone) {
  {
    SimulatedCluster cluster({.cost = one_second});
    Journal journal = journal_of(100, folder_ / "journal");
    journal.note(Journal::Event::start);
    Master(journal, cluster,
           {.stop = [&] { return cluster.now() > 10.5 ? Stop::now : Stop::none; }})
        .fill(progress_);
    EXPECT_THAT(cluster.isolated_items(), ::testing::IsEmpty());
  }
  Journal journal = Journal::lock(folder_ / "journal");
  journal.load();
  EXPECT_THAT(journal.suspects(), ::testing::ElementsAre(10, 11));
  SimulatedCluster cluster({.cost = one_second});
  Master(journal, cluster).fill(progress_);
  EXPECT_THAT(cluster.isolated_items(), ::testing::ElementsAre(10, 11, 12));
}

TEST_F(Scheduling, ADrainKeepsAllThatWasHandedOutAndAStopDoesNotWait) {
  for (const Stop stop : {Stop::drain, Stop::now}) {
    SimulatedCluster cluster({.workers = 5, .cost = one_second});
    const Index missing =
        serve(1000, cluster, {.stop = [&] { return cluster.now() > 10.5 ? stop : Stop::none; }});
    EXPECT_EQ(cluster.tasks_sent(), 5 * 12);
    EXPECT_EQ(1000 - missing, 5 * (stop == Stop::drain ? 12 : 10));
  }
}

TEST_F(Scheduling, ADrainGivesUpOnASlowItem) {
  SimulatedCluster cluster({.cost = [](int, Index) { return 3600; }});
  EXPECT_EQ(serve(3, cluster, {.stop = [] { return Stop::drain; }}), 3);
  EXPECT_LT(cluster.now(), 21);
}

TEST(Progress, IsReportedAtTheEndAndSaysWhatIsLeft) {
  std::string text;
  ProgressMeter([&](const Progress& progress) { text = progress.text(); }, 4000, 1000)
      .advance(1000);
  EXPECT_THAT(text, ::testing::MatchesRegex(" 50% 2k of 4k evaluations, .*/s, .* left"));
  EXPECT_EQ(readable_duration(3 * 3600 + 20 * 60), "3 h 20 min");
}

}  // namespace
}  // namespace isopleth::testing
