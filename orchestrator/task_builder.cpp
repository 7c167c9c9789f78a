#include "orchestrator/task_builder.hpp"

#include <algorithm>

#include "analysis/draw_distinct.hpp"
#include "models/core/text.hpp"

namespace isopleth {

TaskBuilder::TaskBuilder(const Sweep& sweep, const JournalHeader& header,
                         const std::list<ReusedCube>& reused_cubes, Measurements transferred)
    : sweep_(sweep),
      header_(header),
      reused_cubes_(reused_cubes),
      transferred_(std::move(transferred)),
      is_sampled_(sweep.cells_wanted() < sweep.cells()) {
  if (!is_sampled_) return;
  const Grid& grid = header.tiling.cells;
  for (const Index cell : draw_distinct(sweep.cells(), sweep.cells_wanted(), sweep.options.seed)) {
    const Position position = unflatten(cell, grid.space);
    const Index tile = grid.locate(position).first;
    sample_[tile].push_back(Box{grid.box(tile).origin, grid.tile}.offset(position));
  }
}

std::set<Index> TaskBuilder::transferred() const {
  std::set<Index> items;
  for (const auto& [item, values] : transferred_) items.insert(item);
  return items;
}

std::set<Index> TaskBuilder::at_hand() const {
  std::set<Index> items = transferred();
  for (const ReusedCube& reused : reused_cubes_) reused.list_tiles(header_.tiling.cells, items);
  return items;
}

/// Where the item is one configuration, what any of its cells has measured holds for all.
std::vector<double> TaskBuilder::measured_in(Index item, const Columns& known) const {
  if (transferred_.contains(item)) return transferred_.at(item);
  if (known.empty() || !sweep_.pays() || sweep_.configuration().all() ||
      (sweep_.configuration() >> sweep_.rank).any())
    return {};
  const auto cell = index_of(known[CubeLayout::status], static_cast<double>(Status::ok));
  if (!cell) return {};
  std::vector<double> metrics(sweep_.spec().metrics.size(), no_value);
  for (std::size_t i = 0; i < sweep_.stored.size(); ++i)
    metrics[sweep_.stored[i]] = known[CubeLayout::bottleneck + 1 + i][*cell];
  return metrics;
}

Task TaskBuilder::for_item(Index item) {
  if (!is_sampled_ && reused_cubes_.empty())
    return {.item = item, .measured = measured_in(item, {})};
  const Tiling& tiling = header_.tiling;
  Task task{.item = item,
            .cells = is_sampled_ ? sample_[tiling.tile_of(item)] : tiling.offsets_in(item)};
  const std::size_t wanted = task.cells.size();
  const std::vector<CubeVariable>& variables = header_.layout.variables;
  Columns columns(variables.size());
  // Its standing beats that of the cell's other slices, which compute nothing.
  Record known{.item = item,
               .standing = {.tier = 0},
               .nearest = std::vector<Shortfall>(header_.layout.reasons.size())};
  for (const ReusedCube& reused : reused_cubes_)
    reused.give({tiling.cells_of(item).origin, tiling.cells.tile}, task.cells, columns, known);

  task.measured = measured_in(item, columns);
  task.is_listed = is_sampled_ || task.cells.size() < wanted;
  if (!task.is_listed) task.cells.clear();
  if (task.is_listed && task.cells.size() < wanted && item % tiling.candidates.size() == 0) {
    for (std::size_t i = 0; i < variables.size(); ++i)
      known.chunks.push_back(
          columns[i].empty() ? Buffer{} : encoder_.encode(columns[i], variables[i].encoding()));
    task.known = encode_record(known);
  }
  return task;
}

}  // namespace isopleth
