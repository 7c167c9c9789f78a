#include "worker/isolation.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "models/core/context.hpp"
#include "sweeps/sweep_file.hpp"
#include "worker/child_process.hpp"

namespace isopleth {
namespace {

/// Under a time limit, an item this small goes cell by cell at once, so as to overrun only once.
constexpr Index few_cells = 1024;
constexpr int most_deaths_without_a_culprit = 5;

/// A message of this size names a cell. A report is always longer, and the child's "ready" empty.
constexpr std::size_t name_size = sizeof(Index);

class IsolatedWorker {
 public:
  IsolatedWorker(std::shared_ptr<const WorkerSetup> setup, std::vector<std::string> command)
      : setup_(std::move(setup)), command_(std::move(command)) {}

  TaskResult answer(Task task, const std::stop_token& stop) {
    stop_ = stop;
    const Tiling& tiling = setup_->tiling;
    if (!task.is_listed && (setup_->cell_seconds == unbounded ||
                            volume(tiling.cells_of(task.item).extent) > few_cells)) {
      if (Attempt whole = attempt(task); whole.report) return std::move(*whole.report);
    }
    if (!std::exchange(task.is_listed, true)) task.cells = tiling.offsets_in(task.item);
    TaskResult result = answer_listed(std::move(task));
    result.has_crashed = has_seen_crash_;
    return result;
  }

 private:
  struct Attempt {
    std::optional<TaskResult> report{};
    /// Otherwise: the last cell that was begun, and what became of it.
    std::optional<Index> culprit{};
    std::string cause{};
    bool has_died = false, is_certain = true;
  };

  /// What has been computed so far travels with the task, as `known`.
  TaskResult answer_listed(Task task) {
    std::vector<Index> later;
    std::optional<Index> suspect;
    for (int deaths = 0; deaths < most_deaths_without_a_culprit;) {
      Attempt tried = attempt(task);
      if (tried.report) {
        if (later.empty() || !tried.report->error.empty()) return std::move(*tried.report);
        task = {.item = task.item,
                .is_listed = true,
                .cells = std::exchange(later, {}),
                .known = std::move(tried.report->record),
                .measured = std::move(task.measured)};
        deaths = 0;
      } else if (tried.culprit &&
                 (tried.is_certain || std::exchange(suspect, tried.culprit) == tried.culprit)) {
        const auto place = std::ranges::find(task.cells, *tried.culprit);
        later.insert(later.begin(), place + 1, task.cells.end());
        task.cells.erase(place, task.cells.end());
        task.failed.push_back({*tried.culprit, tried.cause});
        has_seen_crash_ |= tried.has_died;
      } else if (++deaths == most_deaths_without_a_culprit) {
        throw std::runtime_error("child processes keep dying: " + tried.cause);
      }
    }
    return {};
  }

  Attempt attempt(const Task& task) {
    Attempt result;
    bool is_alive = (child_ || start_child()) && child_->channel().send(pack(task));
    while (is_alive) {
      const bool is_timed = result.culprit || !task.is_listed;
      if (!child_->channel().wait(is_timed ? setup_->cell_seconds : unbounded, stop_)) {
        child_.reset();
        if (stop_.stop_requested()) throw Stopped();
        result.cause =
            fmt::format("it ran past the limit of {:g} s for a cell", setup_->cell_seconds);
        return result;
      }
      const std::optional<Buffer> message = child_->channel().receive();
      is_alive = message.has_value();
      if (is_alive && message->size() != name_size) return {unpack<TaskResult>(*message)};
      if (is_alive) std::memcpy(&result.culprit.emplace(), message->data(), name_size);
    }
    const ChildProcess::Death death = std::exchange(child_, nullptr)->await_death();
    result.cause = fmt::format("it ended its process ({})", death.cause);
    result.has_died = true;
    result.is_certain = !death.may_be_from_outside;
    return result;
  }

  bool start_child() {
    child_ = std::make_shared<ChildProcess>(command_);
    return child_->channel().send(pack(*setup_)) && child_->channel().receive();
  }

  std::shared_ptr<const WorkerSetup> setup_;
  std::vector<std::string> command_;
  std::stop_token stop_;
  bool has_seen_crash_ = false;
  /// Null until the first task, so that each thread's copy of this worker starts its own.
  std::shared_ptr<ChildProcess> child_;
};

}  // namespace

Answerer isolated_worker_for(const WorkerSetup& setup, std::vector<std::string> child_command) {
  return [worker =
              IsolatedWorker(std::make_shared<const WorkerSetup>(setup), std::move(child_command))](
             const Task& task, const std::stop_token& stop) mutable {
    return worker.answer(task, stop);
  };
}

void serve_parent(const Catalog& catalog) {
  const Channel parent = Channel::to_parent();
  const std::optional<Buffer> first = parent.receive();
  if (!first) return;
  auto setup = unpack<WorkerSetup>(*first);
  const Sweep sweep = read_sweep(std::move(setup.source), catalog);
  Worker worker(sweep, setup.tiling);
  const auto name_cell = [&](Index cell) {
    Buffer name(name_size);
    std::memcpy(name.data(), &cell, name_size);
    parent.send(name);
  };
  parent.send({});
  while (const std::optional<Buffer> task = parent.receive())
    parent.send(pack(worker.answer(unpack<Task>(*task), name_cell)));
}

}  // namespace isopleth
