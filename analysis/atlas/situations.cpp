#include "analysis/atlas/situations.hpp"

#include <algorithm>

#include "analysis/atlas/sample.hpp"
#include "analysis/circumstances.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// Each may have to read every chunk, so a large cube has fewer.
double most_situations(Index cells) {
  constexpr double most_cells_read = 4e8;
  return std::clamp(most_cells_read / static_cast<double>(cells), 4.0, 64.0);
}

/// On each of the axes, the place of the model's default if it is there, and else the first.
Position usual_place(const Scan& scan, const std::vector<std::size_t>& axes,
                     const Catalog& catalog) {
  const CubeLayout& layout = scan.cube().layout();
  Position place = scan.region().origin;
  if (axes.empty()) return place;
  const std::unique_ptr<Model> model = catalog.find(layout.provenance.model).make({});
  for (const std::size_t axis : axes) {
    const auto index = index_named(model->spec().parameters, layout.axes[axis].name);
    if (!index || !layout.axes[axis].is_number()) continue;
    const Parameter& declared = model->spec().parameters[*index];
    if (!declared.is_number() || declared.fallback.empty()) continue;
    place[axis] =
        index_of(layout.axes[axis].values, parse_value(declared, declared.fallback)).value_or(0);
  }
  return place;
}

}  // namespace

std::vector<Index> Situations::winners() const {
  std::vector<Index> cells;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const std::vector<Index>& own = kept[(opening + i) % kept.size()].found.answer.winners;
    if (!own.empty()) cells.push_back(own.front());
  }
  return cells;
}

Situations study_situations(const Cube& cube, const std::vector<std::string>& at,
                            const BestQuestion& asked, const Catalog& catalog) {
  Scan scan(cube, at);
  const std::vector<CubeAxis>& axes = cube.layout().axes;
  const Recommender recommender(cube, at, asked, catalog);
  Situations situations{.question = recommender.question(),
                        .economises = recommender.economises(),
                        .axes = circumstance_axes(scan, catalog)};

  Box given{scan.region().origin, Shape(scan.rank(), 1)};
  for (const std::size_t axis : situations.axes) given.extent[axis] = scan.region().extent[axis];
  situations.whole = volume(given.extent);
  const Position usual = usual_place(scan, situations.axes, catalog);
  const Sample grid = thinned(given, axes, most_situations(volume(scan.region().extent)), {usual});
  const Shape shape = grid.shape();

  std::vector<std::size_t> merits;
  for (Index number = 0; number < volume(shape); ++number) {
    const Position place = unflatten(number, shape);
    std::vector<std::string> held = at;
    std::vector<double> values;
    std::size_t merit = 1;
    for (const std::size_t axis : situations.axes) {
      const Index position = grid.kept[axis][place[axis]];
      values.push_back(axes[axis].values[position]);
      held.push_back(axes[axis].name + "=" + format_value(axes[axis], values.back()));
      if (position == usual[axis]) ++merit;
    }
    situations.kept.push_back({values, held, recommender.recommend(held)});
    merits.push_back(situations.kept.back().found.answer.winners.empty() ? 0 : merit);
  }
  situations.opening = static_cast<std::size_t>(std::ranges::max_element(merits) - merits.begin());
  situations.tally = situations.axes.empty() ? situations.kept.front().found.answer.tally
                                             : find_best(scan, recommender.question()).tally;
  return situations;
}

}  // namespace isopleth
