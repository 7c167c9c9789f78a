// What several answers say about a cube: its rows, its counts, and what was ruled out.
#pragma once

#include <span>

#include "analysis/tally.hpp"
#include "analysis/trust/plan_trust.hpp"
#include "models/core/answer.hpp"
#include "models/core/catalog.hpp"

namespace isopleth::api {

/// The columns of a cell in reading order: its axes, its other inputs, its outcome, its metrics.
class CellColumns {
 public:
  /// With `only_ok`, `status` and `reason` are details.
  CellColumns(const Scan& scan, bool only_ok);

  [[nodiscard]] std::vector<Heading> headings() const;
  [[nodiscard]] std::vector<Value> values(const Row& row) const;

 private:
  const Scan& scan_;
  bool only_ok_;
  std::vector<std::size_t> order_;
};

struct ExtraColumn {
  Heading heading{};
  /// One for each of the first cells.
  std::vector<Value> values{};
};

/// A row for each of these cells that are ok, with its caveats and the `eval` command that
/// explains it. The answer gets those of the first few as sections.
void add_plans(Answer& answer, RowSink& rows, const Scan& scan, std::span<const Index> cells,
               PlanTrust& trust, const std::vector<ExtraColumn>& extras = {});

/// The columns that tell one line along an axis from the others.
class LineColumns {
 public:
  LineColumns(const Scan& scan, std::size_t along) : scan_(scan), along_(along) {}

  [[nodiscard]] std::vector<Heading> headings() const;
  /// Replaces `values` with these columns.
  void start_row(const Row& row, std::vector<Value>& values) const;

 private:
  const Scan& scan_;
  std::size_t along_;
};

/// `cells`, `ok`, `infeasible`, `failed` and `pending`.
std::vector<Field> count_fields(const StatusCounts& counts);

/// A line for each axis: its name, its length and its values, abridged.
Lines axis_lines(const std::vector<CubeAxis>& axes);

/// What is stored, fixed, read and assumed.
void add_setup(Answer& answer, const CubeLayout& layout);

/// Says which limit rules out how many cells, if none was admitted; and otherwise, how many are
/// pending or failed.
void note_exclusions(Answer& answer, const Tally& tally);

/// For an answer that picks plans: warns if their `eval` commands may give other answers now, or if
/// the cube is too old to say which plans are acceptable.
void note_what_has_changed(Answer& answer, const Cube& cube, const Catalog& catalog);

/// How many cells failed, and the first message.
void note_failures(Answer& answer, const Cube& cube);

}  // namespace isopleth::api
