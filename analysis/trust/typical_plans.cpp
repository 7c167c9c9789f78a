#include "analysis/trust/typical_plans.hpp"

#include "analysis/draw_distinct.hpp"
#include "analysis/plan_points.hpp"
#include "analysis/trust/varied_constants.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "sweeps/requirement.hpp"
#include "sweeps/walk.hpp"

namespace isopleth {
namespace {

struct SearchedCell {
  Standing standing{};
  Status status = Status::pending;
  std::size_t reason = 0;
  bool meets_requirement = true;
};

SearchedCell search_cell(const Sweep& sweep, Walk& walk, const Position& cell, const Grid& slices,
                         const std::vector<Index>& chosen) {
  const Shape one(sweep.rank, 1);
  const std::vector<std::size_t> required = requirement_metrics(sweep.spec());
  const auto column = required.empty() ? std::nullopt : index_of(sweep.stored, required.front());
  SearchedCell best;
  for (const Index slice : chosen) {
    const TileValues& values = walk.evaluate({cell, one}, one, slices.box(slice));
    if (sweep.objective && best.standing < values.standings.front()) continue;
    best = {.standing = sweep.objective ? values.standings.front() : Standing{},
            .status = static_cast<Status>(values.status.front()),
            .reason = values.reason.front(),
            .meets_requirement = !column || values.metrics[*column].front() == 1};
  }
  return best;
}

}  // namespace

std::vector<PointValues> typical_plans(const Sweep& sweep, std::size_t most,
                                       const Context& context) {
  constexpr Index slice_size = 64;
  constexpr Index fewest_cells = 8;
  EvaluatorOptions options = sweep.options;
  options.fidelity = Fidelity::analytic;
  // A model of under a microsecond has the time to search whole cells, and many of them.
  constexpr Index quick_evaluations = 2'000'000;
  const Model& model = sweep.settings.model();
  const bool is_quick = sweep.objective && model.typical_seconds(Fidelity::analytic) < 1e-6;
  const Index effort = std::max<Index>(is_quick ? quick_evaluations : fewest_cells * slice_size,
                                       2 * affordable_evaluations(model, options.wanted));
  const Shape candidates = sweep.candidate_shape();
  const Grid slices{candidates, widen(Shape(candidates.size(), 1), candidates,
                                      last_axis_first(candidates.size()), slice_size)};
  const Index each_cell = effort / std::min(fewest_cells, sweep.cells());
  const std::vector<Index> chosen =
      draw_distinct(slices.size(), each_cell / volume(slices.tile), options.seed);

  Walk walk(sweep, options);
  Frame frame(sweep);
  // By whether they miss the requirement, and then by the goal, if there is one.
  std::multimap<std::pair<bool, float>, Position> found_plans;
  std::size_t nearest_reason = 0;
  const Index cells = effort / (chosen.size() * volume(slices.tile));
  for (const Index cell : draw_distinct(sweep.cells(), cells, options.seed)) {
    context.throw_if_stopped();
    Position place = unflatten(cell, sweep.shape());
    const SearchedCell found = search_cell(sweep, walk, place, slices, chosen);
    nearest_reason = std::max(nearest_reason, found.reason);
    if (found.status != Status::ok) continue;
    std::ranges::copy(unflatten(found.standing.candidate, candidates), std::back_inserter(place));
    found_plans.emplace(std::pair(!found.meets_requirement, found.standing.score), place);
  }
  std::vector<PointValues> plans;
  for (const auto& [standing, place] : found_plans) {
    if (plans.size() == most || standing.first != found_plans.begin()->first.first) break;
    plans.push_back(point_at(sweep, place, frame));
  }
  if (plans.empty()) {
    throw InputError(
        "suggest works in closed form, which finds no feasible plan in {}, so there is no answer "
        "to narrow; in the nearest, {}",
        counted(std::min(cells, sweep.cells()), "cell"),
        nearest_reason == 0 ? "the model fails" : sweep.reasons().all[nearest_reason].meaning);
  }
  return plans;
}

}  // namespace isopleth
