// Binds runs, and what they borrow from the process.
#include "api/runs.hpp"

#include <algorithm>
#include <list>
#include <thread>

#include "api/recommend.hpp"
#include "api/suggest.hpp"
#include "models/core/option_values.hpp"
#include "python/call.hpp"

namespace isopleth::python {
namespace {

/// MPI, and each run's host, which lives on since a stopped run may leave a thread at work.
class Process {
 public:
  Host& new_host(std::optional<int> communicator, Texts child_command) {
    Host& host = hosts_.emplace_back();
    host.communicator = communicator ? Communicator{.handle = communicator} : mpi_.world();
    host.child_command = std::move(child_command);
    return host;
  }

  /// For the interpreter's exit. Ctrl-C cuts the wait for threads short.
  void end() {
    constexpr int interrupted = 130;
    while (std::ranges::any_of(hosts_, [](Host& host) { return host.busy_threads.any(); })) {
      if (PyErr_CheckSignals() != 0) std::_Exit(interrupted);
      const py::gil_scoped_release released;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    auto health = Communicator::Health::sound;
    for (const Host& host : hosts_) health = std::max(health, host.communicator.health);
    mpi_.end(health, EXIT_FAILURE);
  }

 private:
  MpiSession mpi_;
  std::list<Host> hosts_;
};

SweepSource make_source(const std::string& path, const Text& contents, const Texts& overrides,
                        const Text& fidelity, const Text& seed) {
  SweepSource source{.path = path, .overrides = overrides, .fidelity = fidelity};
  if (contents) source.files[path] = *contents;
  if (seed) source.seed = static_cast<std::uint64_t>(whole_number("seed", *seed, 0, largest_seed));
  return source;
}

RunRequest make_request(const SweepSource& source, const std::string& cube, const Text& threads,
                        bool force, const Text& time_limit, const Text& cell_time_limit,
                        const Text& reuse, bool retry_failed, bool same_answers) {
  RunRequest request{.source = source,
                     .cube = cube,
                     .force = force,
                     .reuse = reuse,
                     .retry_failed = retry_failed,
                     .same_answers = same_answers};
  api::set_limits(request, threads, time_limit, cell_time_limit);
  return request;
}

}  // namespace

void bind_runs(py::module_& module) {
  const py::class_<Host> host_class(module, "Host");
  py::class_<Process>(module, "Process")
      .def(py::init())
      .def("new_host", &Process::new_host, py::return_value_policy::reference_internal)
      .def("end", &Process::end);
  py::class_<SweepSource>(module, "SweepSource").def(py::init(&make_source));
  py::class_<RunRequest>(module, "RunRequest").def(py::init(&make_request));

  module.def("assemble", [](Call& call, const std::string& cube, const Text& output) {
    return call.ask([&](const Context&, RowSink&) { return api::assemble(cube, output); });
  });
  module.def("plan", [](Call& call, const SweepSource& source) {
    return call.ask([&](const Context& context, RowSink&) { return api::plan(context, source); });
  });
  module.def("suggest",
             [](Call& call, const SweepSource& source, const Text& runs, const Text& most_gpus,
                const Text& candidates, const Texts& keep, const Text& output) {
               api::SuggestQuery query{
                   .source = source, .candidates = candidates, .keep = keep, .output = output};
               query.set_limits(runs, most_gpus);
               return call.ask([&](const Context& context, RowSink& rows) {
                 return api::suggest(context, query, rows);
               });
             });
  module.def("recommend", [](Call& call, Host& host, const std::string& model,
                             const Texts& assignments, const std::string& folder, const Text& from,
                             const std::string& checkpoint, const Text& threads, bool force) {
    return call.ask(
        [&](const Context& context, RowSink& rows) {
          return api::recommend(
              context, {model, assignments, folder, from, checkpoint, threads, force}, rows);
        },
        &host);
  });
  module.def("run", [](Call& call, Host& host, const RunRequest& request) {
    return call.ask([&](const Context& context, RowSink&) { return api::run(context, request); },
                    &host);
  });
  module.def("search", [](Call& call, Host& host, RunRequest request, const std::string& budget,
                          const Text& transfer) {
    request.budget = static_cast<Index>(whole_number("budget", budget, 0, api::largest_budget));
    request.transfer = transfer;
    return call.ask([&](const Context& context, RowSink&) { return api::search(context, request); },
                    &host);
  });
  module.def("validate", [](Call& call, Host& host, const RunRequest& request, const Texts& metrics,
                            const Text& sample, const Text& tolerance,
                            const std::optional<BestQuestion>& choice) {
    api::Validation validation{.run = request, .metrics = metrics, .choice = choice};
    validation.set_limits(sample, tolerance);
    return call.ask(
        [&](const Context& context, RowSink&) { return api::validate(context, validation); },
        &host);
  });
}

}  // namespace isopleth::python
