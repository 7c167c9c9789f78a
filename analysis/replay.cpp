#include "analysis/replay.hpp"

#include <cmath>
#include <optional>

#include "analysis/plan_points.hpp"
#include "analysis/staleness.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

Sweep sweep_of(const Provenance& made, const Catalog& catalog) {
  if (made.input_facts.contains("validate"))
    throw InputError("a validation has two answers for each cell; refine a cube that run made");
  Sweep sweep = unchanged_sweep(made, catalog);
  if (sweep.pays())
    throw InputError(
        "each step would call the sweep's program, outside any journal; sweep a finer axis with "
        "--reuse");
  return sweep;
}

}  // namespace

Replay::Replay(const Cube& cube, const Catalog& catalog)
    : layout_(cube.layout()),
      sweep_(sweep_of(layout_.provenance, catalog)),
      stored_inputs_(stored_inputs_of(sweep_)),
      walk_(sweep_),
      frame_(sweep_) {}

Step Replay::step_inwards(const Row& row, const std::string& searched) {
  Position plan = winner_of(sweep_, layout_, row);
  const std::size_t moved =
      index_named(sweep_.searched(), searched.substr(searched.find('_') + 1)).value_or(0);
  const Box cell{cell_of(layout_, row), Shape(sweep_.rank, 1)};
  const auto score = [&] {
    const TileValues& found = walk_.evaluate(cell, cell.extent, {plan, Shape(plan.size(), 1)});
    return static_cast<Status>(found.status.front()) == Status::ok ? found.standings.front().score
                                                                   : no_value;
  };
  const std::vector<double>& values = sweep_.searched()[moved].values;
  const double at_end = score();
  plan[moved] = nearest_other(values, values[plan[moved]]);
  return Step{.at_end = at_end, .inside = score(), .steps = values.size() - 1};
}

Replay::Cell Replay::evaluate(const Row& like, std::size_t axis, double value,
                              std::optional<Index> held) {
  const Shape one(sweep_.rank, 1);
  Box cell{cell_of(layout_, like), one};
  cell.origin[axis] = 0;
  sweep_.dimensions[axis].values.front() = value;
  const Shape plans = sweep_.candidate_shape();
  const TileValues& found = walk_.evaluate(
      cell, one, held ? Box{unflatten(*held, plans), Shape(plans.size(), 1)} : Box::whole(plans));

  Row row(like.begin(), like.begin() + static_cast<std::ptrdiff_t>(sweep_.rank));
  row[axis] = value;
  for (const auto* codes : {&found.status, &found.reason, &found.bottleneck})
    row.push_back(codes->front());
  for (const std::vector<float>& metric : found.metrics) row.push_back(metric.front());
  for (const StoredInput& input : stored_inputs_)
    row.push_back(stored_input_values(input, sweep_, frame_, cell, one, found).front());
  return {std::move(row), found.standings.empty() ? 0 : found.standings.front().candidate};
}

}  // namespace isopleth
