#include "worker/communicator.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <mpi.h>

namespace isopleth {
namespace {

bool is_one_of_several_ranks() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (std::ranges::none_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}, is_set))
    return false;
  // The innermost launcher comes first.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* ranks = std::getenv(name)) return std::string_view(ranks) != "1";
  }
  return true;
}

}  // namespace

int Communicator::rank() const {
  int own = 0;
  if (handle) MPI_Comm_rank(MPI_Comm_f2c(*handle), &own);
  return own;
}

int Communicator::size() const {
  int ranks = 1;
  if (handle) MPI_Comm_size(MPI_Comm_f2c(*handle), &ranks);
  return ranks;
}

MpiSession::MpiSession() {
  if (!is_one_of_several_ranks()) return;
  int is_started = 0;
  MPI_Initialized(&is_started);
  has_started_mpi_ = is_started == 0;
  int provided = 0;
  if (has_started_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  world_ = MPI_Comm_c2f(MPI_COMM_WORLD);
}

void MpiSession::end(Communicator::Health health, int exit_code) {
  if (!world_ || health == Communicator::Health::launcher_lost) return;
  int is_ended = 0;
  MPI_Finalized(&is_ended);
  if (is_ended != 0) return;
  if (health == Communicator::Health::rank_lost) MPI_Abort(MPI_COMM_WORLD, exit_code);
  if (std::exchange(has_started_mpi_, false)) MPI_Finalize();
}

}  // namespace isopleth
