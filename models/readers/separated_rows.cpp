#include "models/readers/separated_rows.hpp"

#include <algorithm>
#include <map>
#include <utility>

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

/// Quotes are those of RFC 4180, but may have spaces around them.
class RowSplitter {
 public:
  explicit RowSplitter(const std::string& origin) : origin_(origin) {}

  void separate_by(char separator) { separator_ = separator; }

  /// Gives the row that this line ends, or null if that is blank or goes on inside quotes.
  Table::Row* add(std::string_view line) {
    ++row_.line;
    if (line.ends_with('\n')) line.remove_suffix(1);
    for (;;) {
      if (const std::size_t start = line.find_first_not_of(' ');
          !is_quoted_ && start != std::string_view::npos && line[start] == '"') {
        is_quoted_ = true;
        line.remove_prefix(start + 1);
      }
      const bool was_quoted = is_quoted_;
      if (was_quoted && !read_past_closing_quote(line)) return nullptr;
      const std::string_view bare = line.substr(0, line.find(separator_));
      if ((was_quoted ? bare.find_first_not_of(' ') : bare.find('"')) != std::string_view::npos)
        refuse_quote();
      end_cell(was_quoted ? quoted_ : bare);
      if (bare.size() == line.size()) return end_row();
      line.remove_prefix(bare.size() + 1);
    }
  }

  void finish() const {
    if (is_quoted_) refuse_quote();
  }

 private:
  /// False if the line ends first.
  bool read_past_closing_quote(std::string_view& line) {
    for (std::size_t quote = 0; (quote = line.find('"')) != std::string_view::npos;) {
      quoted_ += line.substr(0, quote);
      line.remove_prefix(quote + 1);
      is_quoted_ = line.starts_with('"');
      if (!is_quoted_) return true;
      quoted_ += '"';
      line.remove_prefix(1);
    }
    quoted_.append(line).push_back('\n');
    if (quoted_.size() > largest_file_mib << 20) refuse_quote();
    return false;
  }

  void end_cell(std::string_view text) {
    if (cells_ == most_columns)
      throw InputError("{}:{}: this row has over {} cells, the limit for a table", origin_,
                       row_.line, most_columns);
    if (cells_ == row_.cells.size()) row_.cells.emplace_back();
    row_.cells[cells_++] = trim(text);
    quoted_.clear();
  }

  Table::Row* end_row() {
    row_.cells.resize(std::exchange(cells_, 0));
    return std::ranges::all_of(row_.cells, &std::string::empty) ? nullptr : &row_;
  }

  [[noreturn]] void refuse_quote() const {
    throw InputError(R"({}:{}: a quote is out of place; inside a quoted cell, write it as "")",
                     origin_, row_.line);
  }

  const std::string& origin_;
  char separator_ = ',';
  Table::Row row_{.line = 0};
  /// Of the row under way. Those of `row_` beyond them only lend their memory.
  std::size_t cells_ = 0;
  bool is_quoted_ = false;
  std::string quoted_;
};

}  // namespace

char for_each_separated_row(const StreamedFile& file,
                            const std::function<void(Table::Row&)>& visit) {
  RowSplitter splitter(file.origin);
  char separator = 0;
  for_each_piece(file, [&](std::string_view text) {
    if (separator == 0) {
      if (text.starts_with("```"))
        throw InputError("{}:1: this is a Markdown fence; remove it, and the one at the end",
                         file.origin);
      separator = find_separator(text);
      splitter.separate_by(separator);
    }
    while (!text.empty()) {
      const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
      if (Table::Row* row = splitter.add(text.substr(0, length))) visit(*row);
      text.remove_prefix(length);
    }
  });
  splitter.finish();
  return separator;
}

}  // namespace isopleth
