// A table of text with a header, separated by commas, semicolons or tabs. Titles above the
// header are passed over, and numbers are given a decimal point.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/core/error.hpp"
#include "models/core/input_files.hpp"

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

/// Nothing in `text_columns` is taken for a number.
StreamedTable stream_table(const StreamedFile& file,
                           const std::vector<std::string>& text_columns = {});

inline Table parse_table(const InputFile& file, const std::vector<std::string>& text_columns = {}) {
  return stream_table(streamed(file), text_columns).whole();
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

/// Whether a column is only for people: `id`, `note`, or one that starts with `note_`.
inline bool is_remark(std::string_view column) {
  return column == "id" || column == "note" || column.starts_with("note_");
}

}  // namespace isopleth
