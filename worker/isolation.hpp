// A worker that computes in a child process, so that a cell which crashes or overruns costs only
// itself. An item is first tried whole. If that dies, the child goes cell by cell and names each as
// it begins; the last one named is marked failed, and the rest go on.
#pragma once

#include "models/core/catalog.hpp"
#include "worker/worker.hpp"

namespace isopleth {

/// `child_command` is as in `Host`.
Answerer isolated_worker_for(const WorkerSetup& setup, std::vector<std::string> child_command);

/// All that such a child does: it takes over standard input, and works until the parent goes.
void serve_parent(const Catalog& catalog);

}  // namespace isopleth
