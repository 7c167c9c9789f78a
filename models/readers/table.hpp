// A table of text with a header, separated by commas, semicolons or tabs. Titles above the
// header are passed over, and numbers are given a decimal point.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/core/error.hpp"
#include "models/core/input_files.hpp"
#include "models/core/parameter.hpp"

namespace isopleth {

struct Table {
  struct Column {
    /// As in the file: "wan_bandwidth [Gb/s]".
    std::string header;
    std::string name;
    std::string unit;

    /// A cell of this column, with the header's unit if it is a bare number.
    [[nodiscard]] std::string with_unit(const std::string& cell) const;
  };
  struct Row {
    std::size_t line;
    /// One for each column.
    std::vector<std::string> cells;
  };

  std::vector<Column> columns;
  /// Without the empty ones.
  std::vector<Row> rows;
};

/// A table whose rows are read from its file each time that they are visited, and never held.
struct StreamedTable {
  using Visit = std::function<void(const Table::Row&)>;

  std::vector<Table::Column> columns;
  std::size_t rows = 0;
  std::function<void(const Visit&)> for_each_row;

  [[nodiscard]] Table whole() const;
};

/// "GPUs per island" is gpus_per_island.
std::string column_name(std::string_view header);

/// From "name" or "name [unit]".
Table::Column parse_header(std::string_view header);

/// Leaves the rows that meet each `column=value`. Throws an `InputError` if none does.
void keep_only(Table& table, const std::vector<std::string>& conditions);

/// What a reader knows of its columns, by name.
struct KnownColumns {
  /// Nothing in these is taken for a number.
  std::vector<std::string> texts{};
  /// These hold whole numbers, so "4,808" is 4808.
  std::vector<std::string> counts{};
  /// These, like the rest, tell the header from a title.
  std::vector<std::string> others{};

  /// The parameters of a model, or any other columns that are declared as parameters are.
  static KnownColumns of(const std::vector<Parameter>& parameters);
  [[nodiscard]] bool has_counts(const Table::Column& column) const;
};

StreamedTable stream_table(const StreamedFile& file, const KnownColumns& known = {});

inline Table parse_table(const InputFile& file, const KnownColumns& known = {}) {
  return stream_table(streamed(file), known).whole();
}

/// Puts the file and the line before the message of any `InputError` that `action` throws.
template <class Action>
void at_line(const std::string& origin, std::size_t line, Action action) {
  try {
    action();
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", origin, line, error.what());
  }
}

template <class Visit>
void for_each_row(const Table& table, const std::string& origin, Visit visit) {
  for (const Table::Row& row : table.rows) at_line(origin, row.line, [&] { visit(row); });
}

/// Whether a column is only for people, as `id`, `note`, `note_*` and `remarks` are.
bool is_remark(std::string_view column);

}  // namespace isopleth
