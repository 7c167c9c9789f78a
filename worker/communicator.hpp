// The MPI ranks that share a run, and MPI's own start and end, which are the front end's to call.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hdf5_schema/layout.hpp"

namespace isopleth {

struct Communicator {
  enum class Health { sound, rank_lost, launcher_lost };

  /// As `MPI_Comm_c2f` gives it. Without one there is one rank, and MPI is never called.
  std::optional<int> handle{};
  /// Once it is not sound, it can carry no further run, and MPI cannot be ended in order.
  Health health = Health::sound;
  /// Messages that MPI was never done with.
  std::vector<std::shared_ptr<Buffer>> under_way{};

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
};

/// All the ranks, if mpirun, srun or their like started several; and else just this one, since MPI
/// is slow to start, and can be started only once in each of a launcher's places. It starts MPI
/// unless someone has.
class MpiSession {
 public:
  MpiSession();

  [[nodiscard]] Communicator world() const { return {.handle = world_}; }

  /// Ends MPI, if this session started it. If a rank was lost, it ends the job with `exit_code`.
  void end(Communicator::Health health, int exit_code);

 private:
  std::optional<int> world_;
  bool has_started_mpi_ = false;
};

}  // namespace isopleth
