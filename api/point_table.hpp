// A table whose rows are points of a model.
#pragma once

#include <optional>

#include "models/core/point_request.hpp"
#include "models/readers/table.hpp"

namespace isopleth::api {

/// Each distinct value is read once, so a million rows cost little more than their evaluations.
struct PointColumn {
  Table::Column heading;
  /// The distinct values, as a user would type them.
  std::vector<std::string> labels{};
  /// For each row, its place in `labels`; negative where the value is not given.
  std::vector<std::int64_t> codes{};
};

struct PointColumns {
  std::vector<PointColumn> columns;
  std::size_t rows = 0;
  /// For messages: the table's name, and where a row is.
  std::string origin;
  std::function<std::string(std::size_t row)> place_of;
  /// Where paths are looked for first.
  std::filesystem::path folder{};
};

/// A table or JSON rows, in which the columns in `keep` hold text.
Table parse_points(const InputFile& file, const ModelSpec& spec,
                   const std::vector<std::string>& keep);

/// The result refers to `table`.
PointColumns columns_of(const Table& table, const std::string& origin);

/// Whether a column holds figures to set beside ours: `measured_*`, `expected_*` or `peer_*`.
bool is_measurement(const std::string& column);

class PointTable {
 public:
  /// Reads and checks the rows, so that a bad table is refused before there is any result. Both
  /// `request` and `given` must outlive it. `keep` names columns that are no parameters.
  PointTable(PointRequest& request, const PointColumns& given,
             const std::vector<std::string>& keep);

  /// Makes the request's point, or that of another row, into that of this row.
  void move_to(std::size_t row, PointValues& point) const;

  /// The first stage of the model that reads a value in which the two rows differ.
  [[nodiscard]] int first_changed_stage(std::size_t before, std::size_t row) const;

  /// Rows that name the same files have the same key.
  void read_source_key(std::size_t row, std::vector<std::int64_t>& key) const;

 private:
  struct Bound {
    const PointColumn* column;
    std::size_t parameter;
    /// For each label; NaN until a row has it.
    std::vector<double> values;
  };

  [[nodiscard]] const Parameter& declared(const Bound& bound) const {
    return request_.spec().parameters[bound.parameter];
  }
  void read_new_values(std::size_t row);
  void check_rows();

  PointRequest& request_;
  const PointColumns& given_;
  /// In the order of their stages.
  std::vector<Bound> bound_;
};

}  // namespace isopleth::api
