#include "orchestrator/dispatcher.hpp"

#include <algorithm>
#include <numeric>

#include "orchestrator/search.hpp"

namespace isopleth {

Dispatcher::Dispatcher(const Sweep& sweep, Journal& journal, TaskBuilder& tasks,
                       Transport& transport, int threads_per_rank, std::function<Stop()> stop)
    : sweep_(sweep),
      journal_(journal),
      tasks_(tasks),
      deduplicator_(sweep, journal),
      master_(journal, transport,
              {.task_for =
                   [this](Index item) {
                     Task task = tasks_.for_item(item);
                     if (task.measured.empty()) task.measured = deduplicator_.measured_for(item);
                     return task;
                   },
               .stop = std::move(stop),
               .is_dear = sweep.pays() || sweep.is_search(),
               .is_paid = sweep.pays(),
               .threads_per_rank = threads_per_rank}) {}

bool Dispatcher::fill(const std::vector<Index>& items, ProgressMeter& progress) {
  for (auto wave = deduplicator_.next_wave(items); !wave.empty();
       wave = deduplicator_.next_wave(items)) {
    evaluated_ += master_.fill(progress, wave);
    if (!std::ranges::all_of(wave, [&](Index item) { return journal_.has(item); })) return false;
  }
  return true;
}

RunResult Dispatcher::run_all(const ProgressCallback& on_progress) {
  ProgressMeter progress(on_progress, sweep_.evaluations(), journal_.evaluations_done(),
                         sweep_.share_wanted());
  if (deduplicator_.are_possible()) {
    std::vector<Index> items(journal_.header().tiling.items());
    std::iota(items.begin(), items.end(), 0);
    fill(items, progress);
  } else {
    evaluated_ = master_.fill(progress);
  }
  return {.is_finished = journal_.items_missing() == 0, .evaluated = evaluated_};
}

RunResult Dispatcher::run_search(Index budget, const ProgressCallback& on_progress) {
  const std::set<Index> given = tasks_.transferred();
  std::set<Index> at_hand = tasks_.at_hand();
  at_hand.merge(journal_.items());
  const Tiling& tiling = journal_.header().tiling;
  const Index each = tiling.evaluations_in(0);
  const Index wanted = std::clamp<Index>(budget + given.size(), at_hand.size(), tiling.items());
  ProgressMeter progress(on_progress, std::max<Index>(1, wanted) * each,
                         journal_.evaluations_done(), 1 / static_cast<double>(each));
  const Index transferred = deduplicator_.questions_in(given);
  const auto spent = [&] { return deduplicator_.questions_in(journal_.items()) - transferred; };
  const Budget remaining{
      .left = [&] { return budget - std::min(budget, spent()); },
      .evaluate = [&](const std::vector<Index>& items) { return fill(items, progress); }};
  if (!fill({at_hand.begin(), at_hand.end()}, progress)) return {.is_finished = false};
  const Index before = spent();
  const bool is_finished = search(sweep_, journal_, given, remaining);
  const Index after = spent();
  return {.is_finished = is_finished,
          .evaluated = after - before,
          .tried = after + transferred,
          .transferred = transferred};
}

}  // namespace isopleth
