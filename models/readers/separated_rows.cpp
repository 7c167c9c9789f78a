#include "models/readers/separated_rows.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <csv.h>

#include "models/core/limits.hpp"
#include "models/core/text.hpp"
#include "models/readers/decode.hpp"

namespace isopleth {
namespace {

/// The separator that most lines have equally many of. Commas come last, since they may be decimal.
char find_separator(std::string_view text) {
  constexpr std::string_view separators = "\t;,";
  return std::ranges::max(separators, {}, [&](char separator) {
    std::map<std::size_t, std::size_t> lines_with;
    std::size_t most = 0;
    bool is_quoted = false;
    for (std::size_t i = 0, count = 0, lines = 0; i <= text.size() && lines < lines_sampled; ++i) {
      if (i == text.size() || (text[i] == '\n' && !is_quoted)) {
        if (count > 0) most = std::max(most, ++lines_with[count]);
        lines += i > 0 && text[i - 1] != '\n' ? 1 : 0;
        count = 0;
      } else if (text[i] == '"') {
        is_quoted = !is_quoted;
      } else if (text[i] == separator && !is_quoted) {
        ++count;
      }
    }
    return most;
  });
}

/// It is given a line at a time, so no exception has to pass through libcsv.
class RowSplitter {
 public:
  explicit RowSplitter(const std::string& origin) : origin_(origin) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
    // libcsv would take a leading tab for padding, even where it is the separator.
    csv_set_space_func(&parser_, [](unsigned char c) { return static_cast<int>(c == ' '); });
  }
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  void separate_by(char separator) {
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  }

  /// These give the row that has just ended, or null.
  Table::Row* add(std::string_view line) {
    ++row_.line;
    return ended(csv_parse(&parser_, line.data(), line.size(), on_cell, on_row, this) ==
                 line.size());
  }
  Table::Row* finish() { return ended(csv_fini(&parser_, on_cell, on_row, this) == 0); }

 private:
  static void on_cell(void* bytes, std::size_t size, void* self) {
    auto& splitter = *static_cast<RowSplitter*>(self);
    std::vector<std::string>& cells = splitter.row_.cells;
    if (splitter.cells_ > most_columns) return;
    if (splitter.cells_ == cells.size()) cells.emplace_back();
    cells[splitter.cells_++] = trim({static_cast<const char*>(bytes), size});
  }

  static void on_row(int /*terminator*/, void* self) {
    auto& splitter = *static_cast<RowSplitter*>(self);
    splitter.row_.cells.resize(std::exchange(splitter.cells_, 0));
    splitter.has_ended_ = !std::ranges::all_of(splitter.row_.cells, &std::string::empty);
  }

  Table::Row* ended(bool is_well_quoted) {
    if (!is_well_quoted || csv_get_buffer_size(&parser_) > largest_file_mib << 20)
      throw InputError(R"({}:{}: a quote is out of place; inside a quoted cell, write it as "")",
                       origin_, row_.line);
    if (!std::exchange(has_ended_, false)) return nullptr;
    if (row_.cells.size() > most_columns)
      throw InputError("{}:{}: this row has over {} cells, the limit for a table", origin_,
                       row_.line, most_columns);
    return &row_;
  }

  const std::string& origin_;
  csv_parser parser_{};
  Table::Row row_{.line = 0};
  /// Of the row under way. Those of `row_` beyond them only lend their memory.
  std::size_t cells_ = 0;
  bool has_ended_ = false;
};

}  // namespace

char for_each_separated_row(const StreamedFile& file,
                            const std::function<void(Table::Row&)>& visit) {
  RowSplitter splitter(file.origin);
  char separator = 0;
  for_each_piece(file, [&](std::string_view text) {
    if (separator == 0) {
      separator = find_separator(text);
      splitter.separate_by(separator);
    }
    while (!text.empty()) {
      const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
      if (Table::Row* row = splitter.add(text.substr(0, length))) visit(*row);
      text.remove_prefix(length);
    }
  });
  if (Table::Row* row = splitter.finish()) visit(*row);
  return separator;
}

}  // namespace isopleth
