#include "analysis/scan.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth {
namespace {

/// Values in memory at once, over all columns: 128 MB.
constexpr Index slab_values = 1 << 24;

/// A table shows a real coordinate to four digits or more, and those must be enough to name it.
bool is_written_as(double coordinate, double written, Kind kind) {
  for (int digits = 4; kind == Kind::real && digits < 12; ++digits) {
    if (parse_number(fmt::format("{:.{}g}", coordinate, digits)) == written) return true;
  }
  return coordinate == written;
}

Index position_on(const CubeAxis& axis, const std::string& text) {
  const double value = parse_unchecked(axis, text);
  const auto nearest = std::ranges::min_element(
      axis.values, {}, [&](double other) { return std::abs(other - value); });
  if (!is_written_as(*nearest, value, axis.kind)) {
    throw InputError("{} is not on the axis; the nearest value is {}", text,
                     format_value(axis, *nearest));
  }
  return static_cast<Index>(nearest - axis.values.begin());
}

}  // namespace

Box moved(Box box, const Position& origin) {
  std::ranges::transform(box.origin, origin, box.origin.begin(), std::plus{});
  return box;
}

Scan::Scan(const Cube& cube, const std::vector<std::string>& at, ScanBudget budget)
    : cube_(cube), budget_(budget), region_(Box::whole(cube.layout().shape())) {
  for (const Parameter& axis : cube.layout().axes) variables_.push_back({axis});
  for (const CubeVariable& variable : cube.layout().variables) {
    variables_.push_back(
        {static_cast<const Parameter&>(variable), variable.encoding() == Encoding::float32});
  }
  values_.assign(variables_.size(), no_value);
  in_scope_ = variables_;
  for (const auto& [name, text] : cube.layout().provenance.resolved) {
    const std::vector<std::string> words = split(text);
    const std::optional<double> number = words.empty() ? std::nullopt : parse_number(words.front());
    if (!number || words.size() > 2) continue;
    in_scope_.push_back({{.name = name, .unit = words.size() == 2 ? words.back() : ""}});
    values_.push_back(*number);
  }
  need(stored(CubeLayout::status));
  for (const std::string& assignment : at)
    isopleth::at("--at " + assignment, [&] { narrow(assignment); });
}

Scan::Scan(const Scan& other, ForAnyThread /*tag*/)
    : cube_(other.cube_),
      budget_(other.budget_),
      allows_stop_(false),
      region_(other.region_),
      variables_(other.variables_),
      in_scope_(other.in_scope_),
      values_(other.values_) {
  need(stored(CubeLayout::status));
}

Grid Scan::tiles() const {
  Grid grid{.space = region_.extent, .tile = cube_.tile()};
  for (std::size_t axis = 0; axis < rank(); ++axis)
    grid.tile[axis] = std::min(grid.tile[axis], grid.space[axis]);
  return grid;
}

std::size_t Scan::axis_named(const std::string& name) const {
  const std::vector<CubeAxis>& axes = cube_.layout().axes;
  if (const auto index = index_named(axes, name)) return *index;
  throw InputError("{} is not an axis of the cube; {}", name, suggestion(name, names_of(axes)));
}

std::size_t Scan::need(const std::string& name) {
  const auto variable = index_named(variables_, name);
  if (!variable) throw InputError("the cube has no {}", name);
  need(*variable);
  return *variable;
}

void Scan::narrow(const std::string& assignment) {
  const auto [name, value] = parse_assignment(assignment);
  const std::size_t axis = axis_named(name);
  const Index position = position_on(cube_.layout().axes[axis], value);
  if (region_.extent[axis] == 1 && region_.origin[axis] != position) {
    throw InputError("{} is given twice; use --where for several values", name);
  }
  region_.origin[axis] = position;
  region_.extent[axis] = 1;
}

Expression Scan::compile(const std::string& formula) {
  const Formula parsed = parse_formula(formula, in_scope_);
  for (const std::size_t variable : parsed.reads) {
    if (variable < variables_.size()) need(variable);
  }
  return {parsed, values_};
}

std::vector<std::string> Scan::names_in(const std::string& formula) const {
  std::vector<std::string> names;
  for (const std::size_t variable : parse_formula(formula, in_scope_).reads)
    names.push_back(in_scope_[variable].name);
  return names;
}

void Scan::read(std::size_t variable, const Box& box, std::vector<double>& values) const {
  if (allows_stop_) cube_.allow_stop();
  if (variable >= rank()) return cube_.read_on_any_thread(variable - rank(), box, values);
  const double* first = cube_.layout().axes[variable].values.data() + box.origin[variable];
  values = broadcast({first, first + box.extent[variable]}, {variable}, box.extent);
}

void Scan::load(const Box& box) {
  box_ = box;
  sources_.clear();
  for (auto& [variable, column] : columns_) column.is_read = false;
}

const std::vector<double>& Scan::column(std::size_t variable) {
  Column& column = columns_[variable];
  if (!column.is_read) read(variable, box_, column.values);
  column.is_read = true;
  return column.values;
}

void Scan::read_needed() {
  for (const auto& [variable, unused] : columns_)
    sources_.emplace_back(&values_[variable], column(variable).data());
}

void Scan::for_each_tile(const BoxVisitor& visit) {
  visit_grid(tiles(), [&](const Box& box) {
    load(box);
    visit(box);
  });
}

void Scan::for_each_slab(const BoxVisitor& visit) {
  const Shape slab = widen(Shape(rank(), 1), region_.extent, last_axis_first(rank()),
                           slab_values / columns_.size());
  visit_grid({region_.extent, slab}, [&](const Box& box) {
    load(box);
    visit(box);
  });
}

void Scan::visit_grid(const Grid& grid, const BoxVisitor& visit) const {
  for (Index i = 0; i < grid.size(); ++i) visit(moved(grid.box(i), region_.origin));
}

void Scan::for_each_row_at(std::span<const Index> cells,
                           const std::function<void(const Row&)>& visit) const {
  const Grid grid{cube_.layout().shape(), cube_.tile()};
  const std::size_t most_rows = slab_values / variables_.size() / 2;
  std::vector<double> column;
  for (; !cells.empty(); cells = cells.subspan(std::min(most_rows, cells.size()))) {
    std::vector<Row> rows(std::min(most_rows, cells.size()), Row(variables_.size()));
    // By tile, each row and its offset there, so that a chunk is read once.
    std::map<Index, std::vector<std::pair<std::size_t, Index>>> wanted;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto [tile, offset] = grid.locate(unflatten(cells[row], grid.space));
      wanted[tile].emplace_back(row, offset);
    }
    for (const auto& [tile, places] : wanted) {
      for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
        read(variable, grid.box(tile), column);
        for (const auto& [row, offset] : places) rows[row][variable] = column[offset];
      }
    }
    std::ranges::for_each(rows, visit);
  }
}

Row Scan::row_at(Index cell) const {
  Row found;
  for_each_row_at({&cell, 1}, [&](const Row& row) { found = row; });
  return found;
}

StatusCounts Scan::count_cells() const {
  if (region_.extent == cube_.layout().shape()) return cube_.summary().counts;
  StatusCounts counts{};
  std::vector<double> codes;
  visit_grid(tiles(), [&](const Box& box) {
    cube_.read(CubeLayout::status, box, codes);
    for (const double code : codes) ++counts.at(static_cast<std::size_t>(code));
  });
  return counts;
}

std::string describe_cell(const CubeLayout& layout, Index cell) {
  const Position position = unflatten(cell, layout.shape());
  std::vector<std::string> words(position.size());
  for (std::size_t i = 0; i < position.size(); ++i)
    words[i] = as_argument(layout.axes[i].name,
                           format_value(layout.axes[i], layout.axes[i].values[position[i]]));
  return join(words, " ");
}

}  // namespace isopleth
