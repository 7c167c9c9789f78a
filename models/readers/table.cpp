#include "models/readers/table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/readers/number_marks.hpp"
#include "models/readers/separated_rows.hpp"

namespace isopleth {
namespace {

std::size_t filled(const Table::Row& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, ""));
}

/// The first row without numbers that fills as many cells as those below it; pandas leaves the
/// first empty. Failing that the first row, so that what is wrong with it is reported.
std::size_t first_wide_row(const std::vector<Table::Row>& rows) {
  const std::span sample(rows.data(), std::min(rows.size(), lines_sampled));
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const std::size_t names = filled(rows[i]) + (rows[i].cells.front().empty() ? 1 : 0);
    const bool is_remark =
        rows[i].cells.front().starts_with("# ") || rows[i].cells.front() == "sep=";
    if (is_remark || std::ranges::any_of(rows[i].cells, is_number)) continue;
    const bool is_widest = std::ranges::all_of(
        sample.subspan(i), [&](const Table::Row& row) { return filled(row) <= names; });
    // A row that is nearly as wide as the next is no title, but a header with a fault below it.
    const bool is_nearly_as_wide =
        names > 2 && i + 1 < sample.size() && names + 1 >= filled(rows[i + 1]);
    if (is_widest || is_nearly_as_wide) return i;
  }
  return 0;
}

bool starts_as_a_number(const std::string& cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789+-$.") != 0;
}

/// A title may be as wide as the table. The header is then the first row that names a known column.
/// Where none is known, it is the row of words that stands right above the first numbers.
std::size_t find_header(const std::vector<Table::Row>& rows, const KnownColumns& known) {
  const auto is_known = [&](const std::string& cell) {
    const std::string name = parse_header(cell).name;
    return index_of(known.texts, name) || index_of(known.counts, name) ||
           index_of(known.others, name);
  };
  const bool knows_names = !known.others.empty() || !known.counts.empty();
  const std::size_t first = first_wide_row(rows);
  for (std::size_t i = first; i < rows.size(); ++i) {
    if (i == first || std::ranges::none_of(rows[i].cells, starts_as_a_number)) {
      if (std::ranges::any_of(rows[i].cells, is_known)) return i;
    } else if (!knows_names) {
      return filled(rows[i - 1]) >= filled(rows[i]) ? i - 1 : first;
    }
  }
  return first;
}

/// What a first reading learns of a table: its header, the columns in use, and its number marks.
class Survey {
 public:
  Survey(const StreamedFile& file, const KnownColumns& known) {
    separator_ = for_each_separated_row(file, [&](const Table::Row& row) {
      if (header_.line > 0) return add(row);
      head_.push_back(row);
      if (head_.size() == lines_sampled) settle_header(known);
    });
    if (head_.empty()) throw InputError("{} is empty; it needs a header row", file.origin);
    if (header_.line == 0) settle_header(known);
    name_columns(file.origin, known);
  }

  [[nodiscard]] const std::vector<Table::Column>& columns() const { return columns_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }

  /// Leaves a cell for each column, and numbers in plain form. False for the header and above.
  bool tidy(Table::Row& row, const std::string& origin) const {
    if (row.line <= header_.line) return false;
    drop_empty_columns(row.cells);
    if (row.cells.size() != columns_.size()) {
      throw InputError("{}:{}: this row has {}, but the header on line {} has {}", origin, row.line,
                       counted(row.cells.size(), "cell"), header_.line, columns_.size());
    }
    if (row.line == last_line_ && index_of(std::array{"total", "totals", "sum", "grand total"},
                                           lower_case(row.cells.front())))
      throw InputError("{}:{}: this row adds up the others; remove it", origin, row.line);
    if (marks_.are_plain(separator_)) return true;
    at_line(origin, row.line, [&] {
      for (const auto& [i, column] : of_numbers_) column.make_plain(row.cells[i]);
    });
    return true;
  }

 private:
  /// A column of the file, named or not.
  struct Place {
    bool is_used = false;
    NumberMarks marks{};
  };

  void settle_header(const KnownColumns& known) {
    const std::size_t header = find_header(head_, known);
    header_ = head_[header];
    for (const std::string& cell : header_.cells) places_.push_back({.is_used = !cell.empty()});
    for (const Table::Row& row : std::span(head_).subspan(header + 1)) add(row);
  }

  void add(const Table::Row& row) {
    ++rows_;
    last_line_ = row.line;
    for (std::size_t i = 0; i < std::min(places_.size(), row.cells.size()); ++i) {
      places_[i].is_used = places_[i].is_used || !row.cells[i].empty();
      places_[i].marks.learn_from(row.cells[i]);
    }
  }

  void name_columns(const std::string& origin, const KnownColumns& known) {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (!places_[i].is_used) continue;
      std::string& text = header_.cells[i];
      if (columns_.empty() && text.empty() && !index_of(header_.cells, "id")) text = "id";
      Table::Column column = parse_header(text);
      if (column.name.empty() || index_named(columns_, column.name)) {
        throw InputError("{}:{}: column {} needs a name of its own, not \"{}\"", origin,
                         header_.line, columns_.size() + 1, text);
      }
      if (!is_remark(column.name) && column.name != "hash_ids" &&
          !index_of(known.texts, column.name)) {
        const bool has_counts = known.has_counts(column);
        of_numbers_[columns_.size()] = {
            .own = places_[i].marks, .separator = separator_, .has_counts = has_counts};
        marks_.learn_from(places_[i].marks, has_counts);
      }
      columns_.push_back(std::move(column));
    }
    for (auto& [place, column] : of_numbers_) column.table = marks_;
  }

  /// A column with no name and no values only spaces the others out, and spreadsheets pad rows.
  void drop_empty_columns(std::vector<std::string>& cells) const {
    for (std::size_t i = std::min(places_.size(), cells.size()); i-- > 0;) {
      if (!places_[i].is_used) cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(i));
    }
    while (cells.size() > columns_.size() && cells.back().empty()) cells.pop_back();
  }

  std::vector<Table::Row> head_;
  Table::Row header_{.line = 0};
  std::vector<Place> places_;
  std::size_t rows_ = 0;
  std::size_t last_line_ = 0;
  char separator_ = 0;
  std::vector<Table::Column> columns_;
  std::map<std::size_t, NumberColumn> of_numbers_;
  NumberMarks marks_;
};

}  // namespace

std::string column_name(std::string_view header) { return join(split(lower_case(header)), "_"); }

std::string Table::Column::with_unit(const std::string& cell) const {
  return !unit.empty() && parse_number(cell) ? cell + " " + unit : cell;
}

Table::Column parse_header(std::string_view header) {
  const std::size_t open = header.ends_with(']') || header.ends_with(')')
                               ? header.find_first_of("[(")
                               : std::string_view::npos;
  Table::Column column{.header = std::string(header), .name = column_name(header.substr(0, open))};
  if (open != std::string_view::npos)
    column.unit = trim(header.substr(open + 1, header.size() - open - 2));
  return column;
}

bool is_remark(std::string_view column) {
  return column.starts_with("note_") ||
         index_of(std::array{"id", "note", "notes", "remark", "remarks", "comment", "comments"},
                  column);
}

KnownColumns KnownColumns::of(const std::vector<Parameter>& parameters) {
  KnownColumns known;
  for (const Parameter& parameter : parameters)
    (parameter.kind == Kind::integer ? known.counts : known.others).push_back(parameter.name);
  return known;
}

bool KnownColumns::has_counts(const Table::Column& column) const {
  return index_of(counts, column.name) &&
         (column.unit.empty() || lower_case(column.unit) == "tokens");
}

void keep_only(Table& table, const std::vector<std::string>& conditions) {
  for (const std::string& condition : conditions) {
    const Assignment wanted = parse_assignment(condition);
    const auto column = index_named(table.columns, lower_case(wanted.name));
    if (!column)
      throw InputError("--only {}: there is no such column; {}", wanted.name,
                       suggestion(wanted.name, names_of(table.columns)));
    std::erase_if(table.rows, [&](const Table::Row& row) {
      return lower_case(row.cells[*column]) != lower_case(wanted.value);
    });
    if (table.rows.empty()) throw InputError("--only {}: no row has that value", condition);
  }
}

Table StreamedTable::whole() const {
  Table table{.columns = columns};
  table.rows.reserve(rows);
  for_each_row([&](const Table::Row& row) { table.rows.push_back(row); });
  return table;
}

StreamedTable stream_table(const StreamedFile& file, const KnownColumns& known) {
  const Survey survey(file, known);
  return {survey.columns(), survey.rows(), [file, survey](const StreamedTable::Visit& visit) {
            for_each_separated_row(file, [&](Table::Row& row) {
              if (survey.tidy(row, file.origin)) visit(row);
            });
          }};
}

}  // namespace isopleth
