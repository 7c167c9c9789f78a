#include "orchestrator/run.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "hdf5_schema/assemble.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "orchestrator/dispatcher.hpp"
#include "orchestrator/master.hpp"
#include "orchestrator/output.hpp"
#include "orchestrator/snapshot.hpp"
#include "orchestrator/task_builder.hpp"
#include "sweeps/named_files.hpp"
#include "sweeps/sweep_file.hpp"
#include "sweeps/tiling.hpp"
#include "worker/cube_layout.hpp"
#include "worker/host.hpp"
#include "worker/isolation.hpp"
#include "worker/ranks.hpp"
#include "worker/task_handler.hpp"

namespace isopleth {
namespace {

void describe_run(const Sweep& sweep, const Journal& journal, const Ranks& ranks,
                  const WorkerSetup& setup, bool can_isolate, const Context& context) {
  std::string workers = counted(static_cast<Index>(setup.threads), "thread");
  if (ranks.use_mpi())
    workers =
        fmt::format("{} of {}", counted(static_cast<Index>(ranks.count()), "MPI rank"), workers);
  const Index done = journal.evaluations_done();
  if (sweep.is_search()) {
    context.notify(fmt::format("Searching {}, in batches of {}, on {}",
                               counted(journal.header().tiling.items(), "configuration"),
                               sweep.batch, workers));
  } else {
    context.notify(fmt::format(
        "{} {}, {}, on {}{}", done > 0 ? "Resuming" : "Sweeping",
        counted(sweep.cells_wanted(), "cell"),
        counted(sweep.cells_wanted() * volume(sweep.candidate_shape()), "evaluation"), workers,
        done > 0 ? fmt::format("; the journal has {}",
                               readable_number(
                                   std::round(static_cast<double>(done) * sweep.share_wanted())))
                 : ""));
  }
  for (const std::string& warning : journal.warnings()) context.notify(warning);
  if (can_isolate && journal.has_crashing_cell()) {
    context.notify(
        "A cell of this sweep has crashed, so cells run in child processes, where a crash fails "
        "only its cell");
  } else if (can_isolate && !journal.suspects().empty()) {
    context.notify(
        fmt::format("An earlier run died with {} out, so work starts in child processes, where a "
                    "crash fails only its cell",
                    counted(journal.suspects().size(), "item")));
  }
}

OutputClaim claim_of(const RunRequest& request, const Sweep& sweep) {
  std::error_code not_there;
  return {.cube = resolve_output(request.cube, inputs_of(request, sweep)),
          // Only by going on can a search tell whether it is finished.
          .cells = sweep.is_search() ? std::numeric_limits<Index>::max() : sweep.cells_wanted(),
          .force = request.force,
          .retry_failed = request.retry_failed,
          .reuses_itself = request.reuse &&
                           std::filesystem::equivalent(*request.reuse, request.cube, not_there)};
}

/// A cube of this very sweep at the output holds results too: a partial one, or one being retried.
std::list<ReusedCube> cubes_to_reuse(const RunRequest& request, const Sweep& sweep,
                                     const OutputClaim& claim, const CubeLayout& layout) {
  // To retry is to say that the program has been mended.
  if (!request.same_answers && !request.retry_failed) {
    const Provenance::Texts program = program_hashes(sweep);
    check_program(claim.cube, layout.provenance, program);
    if (request.reuse) check_program(*request.reuse, layout.provenance, program);
  }
  std::list<ReusedCube> reused_cubes;
  if (holds_same_run(claim.cube, layout.provenance))
    reused_cubes.emplace_back(claim.cube, layout, !request.retry_failed);
  if (request.reuse)
    at("--reuse", [&] { reused_cubes.emplace_back(*request.reuse, layout, false); });
  if (claim.reuses_itself && !claim.force && !reused_cubes.back().is_kept_whole()) {
    throw InputError(
        "{} has cells that this sweep lacks, which would be lost; keep their values on the axes, "
        "choose another output, or add --force",
        request.cube.string());
  }
  return reused_cubes;
}

Measurements transfer_for(const RunRequest& request, const Sweep& sweep,
                          const JournalHeader& header) {
  if (!request.transfer) return {};
  return at("--transfer", [&] { return transfer_from(*request.transfer, sweep, header); });
}

/// The master reads back what a search or a paid program answers, and what small tiles send is
/// little.
bool wants_shards(const Sweep& sweep, const Tiling& tiling) {
  constexpr Index least_cells = 256;
  return !sweep.is_search() && !sweep.pays() && volume(tiling.cells.tile) >= least_cells;
}

/// The threads of this process, and the shard that they share.
class LocalWorkers {
 public:
  LocalWorkers(const WorkerSetup& setup, Host& host)
      : setup_(setup),
        host_(host),
        shard_(std::make_shared<ShardWriter>(
            setup.shard_folder, static_cast<std::uint32_t>(host.communicator.rank()))) {}
  LocalWorkers(const LocalWorkers&) = delete;
  LocalWorkers& operator=(const LocalWorkers&) = delete;
  ~LocalWorkers() { shard_->close(); }

  std::unique_ptr<Transport> start(const std::function<std::shared_ptr<const Sweep>()>& sweep) {
    Workshop workshop{.shard = shard_};
    if (!host_.child_command.empty())
      workshop.isolated = isolated_worker_for(setup_, host_.child_command);
    if (setup_.cell_seconds == unbounded) workshop.in_process = worker_for(sweep(), setup_.tiling);
    return start_threads(setup_.threads + (setup_.has_heartbeat ? 1 : 0),
                         task_handler(std::move(workshop)), host_.busy_threads);
  }

 private:
  const WorkerSetup& setup_;
  Host& host_;
  std::shared_ptr<ShardWriter> shard_;
};

RunResult run_as_master(RunRequest request, const Context& context, Host& host, Ranks& ranks) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const bool can_isolate = !host.child_command.empty();
  if (request.cell_seconds < unbounded && !can_isolate)
    throw InputError(
        "a time limit for cells needs child processes, which cannot run this model; leave it out");
  request.load_snapshot();
  auto sweep = std::make_shared<const Sweep>(read_sweep(request.source, context.catalog));
  const int threads = request.threads.value_or(ranks.use_mpi() ? 1 : usable_cores());
  const CubeLayout layout = cube_layout(*sweep);
  const OutputClaim claim = claim_of(request, *sweep);
  std::list<ReusedCube> reused_cubes = cubes_to_reuse(request, *sweep, claim, layout);
  const JournalHeader wanted{layout, choose_tiling(*sweep, static_cast<Index>(threads) *
                                                               static_cast<Index>(ranks.count()))};
  const Measurements transferred = transfer_for(request, *sweep, wanted);
  std::optional<Journal> journal = claim_output(claim, wanted);
  if (!journal) {
    context.notify(request.cube.string() + " is already finished and was left alone");
    return {};
  }

  // A resumed run keeps the tiling that it began with, whatever its workers are now.
  WorkerSetup setup{.source = sweep->source,
                    .tiling = journal->header().tiling,
                    .threads = threads,
                    .has_heartbeat = ranks.count() > 1,
                    .cell_seconds = request.cell_seconds};
  describe_run(*sweep, *journal, ranks, setup, can_isolate, context);
  if (wants_shards(*sweep, setup.tiling)) {
    if (const std::filesystem::path folder = journal->open_shards(); !folder.empty())
      setup.shard_folder = std::filesystem::absolute(folder);
  }
  const auto work = [&](bool on_all_ranks) {
    journal->note(Journal::Event::start);
    TaskBuilder tasks(*sweep, journal->header(), reused_cubes, transferred);
    LocalWorkers local(setup, host);
    std::unique_ptr<Transport> transport = local.start([&] { return sweep; });
    if (on_all_ranks) transport = ranks.connect(pack(setup), std::move(transport));
    Dispatcher dispatcher(
        *sweep, *journal, tasks, *transport, setup.has_heartbeat ? threads : 0, [&] {
          return std::max(context.stop(), elapsed() >= request.seconds ? Stop::drain : Stop::none);
        });
    const RunResult done = sweep->is_search()
                               ? dispatcher.run_search(request.budget, context.on_progress)
                               : dispatcher.run_all(context.on_progress);
    journal->note(Journal::Event::end);
    journal->check_in_place();
    return done;
  };
  const auto finish = [&] {
    return finish_cube(*journal, claim.cube, [&] { return context.stop() == Stop::now; });
  };
  RunResult result = work(true);
  try {
    result.is_finished = result.is_finished && finish();
  } catch (const LostRecord&) {
    // Such as the last records of a node that died. The other ranks have been sent home by now.
    journal->load();
    journal->resume();
    for (const std::string& warning : journal->warnings()) context.notify(warning);
    setup.shard_folder.clear();
    const RunResult rest = work(false);
    result.evaluated += rest.evaluated;
    result.is_finished = rest.is_finished && finish();
  }
  result.seconds = elapsed();
  return result;
}

RunResult run_as_worker(const Catalog& catalog, Host& host, Ranks& ranks) {
  if (const std::optional<Buffer> bytes = ranks.await_setup()) {
    const auto setup = unpack<WorkerSetup>(*bytes);
    LocalWorkers local(setup, host);
    ranks.relay(*local.start(
        [&] { return std::make_shared<const Sweep>(read_sweep(setup.source, catalog)); }));
  }
  const auto ending = unpack<RunEnding>(ranks.await_ending());
  if (!ending.error.empty()) throw MasterFailed(ending.error, ending.is_bad_input);
  return {.is_master = false, .is_finished = ending.is_finished};
}

}  // namespace

void RunRequest::load_snapshot() {
  if (snapshot) source.files = read_snapshot(*snapshot);
}

Paths inputs_of(const RunRequest& request, const Sweep& sweep) {
  Paths inputs = named_files(sweep);
  for (const auto& path : {request.transfer, request.snapshot}) {
    if (path) inputs.push_back(*path);
  }
  return inputs;
}

Sweep check_run(const RunRequest& request, const Catalog& catalog) {
  Sweep sweep = read_sweep(request.source, catalog);
  const CubeLayout layout = cube_layout(sweep);
  const OutputClaim claim = claim_of(request, sweep);
  cubes_to_reuse(request, sweep, claim, layout);
  transfer_for(request, sweep, {layout, choose_tiling(sweep, 1)});
  check_claim(claim, layout.provenance);
  return sweep;
}

RunResult run_sweep(const Context& context, const std::function<RunRequest()>& request) {
  Host threads_alone;
  Host& host = context.host != nullptr ? *context.host : threads_alone;
  Ranks ranks(host.communicator);
  if (!ranks.is_master()) return run_as_worker(context.catalog, host, ranks);
  try {
    const RunResult result = run_as_master(request(), context, host, ranks);
    ranks.announce(pack(RunEnding{.is_finished = result.is_finished}));
    return result;
  } catch (const std::exception& error) {
    ranks.announce(
        pack(RunEnding{.error = error.what(),
                       .is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr}));
    throw;
  }
}

}  // namespace isopleth
