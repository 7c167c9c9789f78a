// What a search knows of each configuration, which is one tile: before paying for it, its features
// and its cheap goals; and afterwards, all its goals.
#pragma once

#include <map>
#include <optional>

#include "analysis/search/proposal.hpp"
#include "hdf5_schema/journal.hpp"
#include "orchestrator/features.hpp"
#include "sweeps/walk.hpp"

namespace isopleth {

class SearchSpace {
 public:
  /// `sweep` and `journal` must outlive it.
  SearchSpace(const Sweep& sweep, const Journal& journal);

  /// With no configurations in it yet.
  [[nodiscard]] SearchState outline() const { return {features_.axis_of(), is_measured_}; }

  /// It has no objectives if it is known to be infeasible, or differs from another only in what is
  /// moot.
  const Configuration& untried(Index item);
  /// For an item that the journal has.
  const Configuration& tried(Index item);

 private:
  /// Row-major over a tile: whether each cell is ok, and a column for each stored metric if any.
  struct Results {
    std::vector<bool> is_ok{};
    std::vector<std::vector<double>> metrics{};
  };

  bool move_to(const Position& position);
  [[nodiscard]] Dimensions moot_at(const Position& position);
  Results cheap_results(const Box& cells);
  std::vector<Objectives> objectives_of(const Box& cells, const Results& results,
                                        bool with_measured);

  const Sweep& sweep_;
  const Journal& journal_;
  SearchFeatures features_;
  Frame frame_;
  std::vector<Expression> require_, goals_;
  std::vector<bool> is_measured_;
  /// The variable that is 1 in a cell that counts, if there is one.
  std::optional<std::size_t> requirement_;
  /// Without the expensive metrics; absent where the model has nothing cheap to say.
  std::optional<Walk> cheap_walk_;
  std::map<Index, Configuration> untried_, tried_;
};

}  // namespace isopleth
