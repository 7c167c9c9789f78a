// What to ask of a worker for each item: all of it, or only the cells that are in the sample and
// that no other cube has already.
#pragma once

#include <list>
#include <map>

#include "hdf5_schema/chunk_codec.hpp"
#include "orchestrator/reused_cube.hpp"
#include "orchestrator/transfer.hpp"
#include "worker/messages.hpp"

namespace isopleth {

class TaskBuilder {
 public:
  /// `sweep`, `header` and `reused_cubes` must outlive it. An earlier cube comes first.
  TaskBuilder(const Sweep& sweep, const JournalHeader& header,
              const std::list<ReusedCube>& reused_cubes, Measurements transferred);

  Task for_item(Index item);

  /// The items that another cube has measured; and with those, all that a reused cube has any part
  /// of.
  [[nodiscard]] std::set<Index> transferred() const;
  [[nodiscard]] std::set<Index> at_hand() const;

 private:
  [[nodiscard]] std::vector<double> measured_in(Index item, const Columns& known) const;

  const Sweep& sweep_;
  const JournalHeader& header_;
  const std::list<ReusedCube>& reused_cubes_;
  Measurements transferred_;
  bool is_sampled_;
  /// By tile, the offsets of its sampled cells.
  std::map<Index, std::vector<Index>> sample_;
  ChunkEncoder encoder_;
};

}  // namespace isopleth
