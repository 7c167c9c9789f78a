// The points behind a table that Isopleth itself wrote, with `export`, `best` or `pareto`. Its
// numbers are in the declared units, a searched parameter is called best_NAME, and the fixed values
// are in its column `eval_arguments` or `command`.
#pragma once

#include "api/point_table.hpp"
#include "models/core/context.hpp"

namespace isopleth::api {

bool is_export(const PointColumns& table);

/// Whether an evaluation writes this column.
bool is_result(const std::string& column, const ModelSpec& spec);

class ExportedPoints {
 public:
  /// The request takes the cube's fidelity, seed and expensive metrics, unless it has its own. A
  /// cell wins over the request's values, and those win over the cube's fixed ones. `table` must
  /// outlive it.
  ExportedPoints(const Context& context, PointRequest& request, const PointColumns& table,
                 const std::vector<std::string>& keep);

  /// Only parameters, and only the rows that have a point: a search may have found no plan, and a
  /// sweep may have ruled a cell out before its model saw it.
  [[nodiscard]] const PointColumns& points() const { return points_; }
  [[nodiscard]] std::size_t row_of(std::size_t point) const { return rows_[point]; }

  /// As the table has them.
  [[nodiscard]] Status status(std::size_t row) const;
  [[nodiscard]] std::string reason(std::size_t row) const;

 private:
  void find_rows_with_points(const ModelSpec& spec);

  const PointColumns& table_;
  std::vector<std::size_t> rows_;
  PointColumns points_;
};

}  // namespace isopleth::api
