// Streams over the cells of a cube, a box at a time, reading only the variables that a question
// needs. Its variables are the cube's axes followed by everything that the cube stores.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <span>

#include "hdf5_schema/cube.hpp"
#include "models/core/cores.hpp"
#include "sweeps/expression.hpp"

namespace isopleth {

/// One value for each of a scan's variables.
using Row = std::vector<double>;

/// What a question may use. Its answer never depends on it.
struct ScanBudget {
  std::size_t threads = static_cast<std::size_t>(usable_cores());
  /// For lines that wait for their turn; each thread holds a few chunks besides.
  Index bytes = Index{96} << 20;
};

/// The box with its origin counted from another.
Box moved(Box box, const Position& origin);

class Scan {
 public:
  /// Each of `at` is `axis=value`, and narrows the scan to that value.
  Scan(const Cube& cube, const std::vector<std::string>& at, ScanBudget budget = {});
  struct ForAnyThread {};
  /// Over the same region, with nothing needed yet. It never asks whether to stop.
  Scan(const Scan& other, ForAnyThread /*tag*/);
  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;

  [[nodiscard]] const Cube& cube() const { return cube_; }
  [[nodiscard]] const Box& region() const { return region_; }
  [[nodiscard]] const ScanBudget& budget() const { return budget_; }
  /// Counted from the region's origin. Along an axis that --at has narrowed the region is one cell;
  /// along the others it is whole.
  [[nodiscard]] Grid tiles() const;
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] std::size_t rank() const { return region_.extent.size(); }
  /// The scan's number for one of the cube's variables.
  [[nodiscard]] std::size_t stored(std::size_t variable) const { return rank() + variable; }
  [[nodiscard]] std::size_t axis_named(const std::string& name) const;

  /// Has a variable read from now on.
  void need(std::size_t variable) { columns_.try_emplace(variable); }
  /// The same by name, and its number.
  std::size_t need(const std::string& name);
  /// An expression over the current cell, whose variables are read from now on.
  Expression compile(const std::string& formula);

  /// The names that a formula reads.
  [[nodiscard]] std::vector<std::string> names_in(const std::string& formula) const;

  /// Makes this the loaded box. Its variables are read when they are first looked at.
  void load(const Box& box);
  [[nodiscard]] const Box& box() const { return box_; }
  /// A variable's values in the loaded box.
  const std::vector<double>& column(std::size_t variable);

  using BoxVisitor = std::function<void(const Box&)>;
  /// Loads each chunk's share of the region in turn. `BoxReaders` does so on all cores.
  void for_each_tile(const BoxVisitor& visit);
  /// Loads the region in row-major slabs.
  void for_each_slab(const BoxVisitor& visit);

  /// Makes each cell the current one in turn, tile by tile, and calls `visit(box, offset)`.
  template <class CellVisitor>
  void for_each_cell(CellVisitor visit) {
    for_each_tile([&](const Box& box) {
      for (Index offset = 0, cells = volume(box.extent); offset < cells; ++offset) {
        seek(offset);
        visit(box, offset);
      }
    });
  }

  /// Makes a row from elsewhere the current cell.
  void assume(const Row& row) { std::ranges::copy(row, values_.begin()); }

  /// Makes any cell the current one, reading only what is needed. It unloads the box.
  void move_to(const Position& position) {
    load({position, Shape(rank(), 1)});
    seek(0);
  }

  /// Makes a cell of the loaded box the current one.
  void seek(Index offset) {
    if (sources_.empty()) read_needed();
    for (const auto& [value, source] : sources_) *value = source[offset];
  }
  [[nodiscard]] const Row& current() const { return values_; }
  [[nodiscard]] Status status() const {
    return static_cast<Status>(values_[stored(CubeLayout::status)]);
  }

  /// Visits every variable of these cells, given by their row-major numbers, in that order.
  void for_each_row_at(std::span<const Index> cells,
                       const std::function<void(const Row&)>& visit) const;
  [[nodiscard]] Row row_at(Index cell) const;

  /// By status, over the region.
  [[nodiscard]] StatusCounts count_cells() const;

 private:
  struct Column {
    std::vector<double> values;
    bool is_read = false;
  };

  void narrow(const std::string& assignment);
  void read(std::size_t variable, const Box& box, std::vector<double>& values) const;
  void read_needed();
  /// Without loading anything.
  void visit_grid(const Grid& grid, const BoxVisitor& visit) const;

  const Cube& cube_;
  ScanBudget budget_;
  bool allows_stop_ = true;
  Box region_;
  Box box_;
  std::vector<Variable> variables_;
  /// The variables, and then the sweep's fixed numbers, which formulas may read too.
  std::vector<Variable> in_scope_;
  Row values_;
  std::map<std::size_t, Column> columns_;
  std::vector<std::pair<double*, const double*>> sources_;
};

/// Its coordinates, such as "tp=4 pp=2".
std::string describe_cell(const CubeLayout& layout, Index cell);

}  // namespace isopleth
