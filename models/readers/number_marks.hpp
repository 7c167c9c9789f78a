// Spreadsheets write numbers with the marks of their country: 1234.5, 1,234.5, 1234,5 or 1.234,5.
// Only a number like "2,125" or "2.125" is in doubt, and other numbers may settle it.
#pragma once

#include <string>
#include <string_view>

namespace isopleth {

/// What the numbers of a column, or of a table, show about their marks.
struct NumberMarks {
  struct Mark {
    /// By "0.5", and also by "1,234,567", which leaves the point no other use.
    bool is_decimal = false;
    bool groups = false;
    /// By "4.808", if that is a count.
    bool groups_counts = false;
    bool is_in_doubt = false;
  };
  Mark point{}, comma{};
  /// Whether any number differs from its plain form even with decimal points.
  bool has_other_marks = false;

  void learn_from(std::string_view cell);
  void learn_from(const NumberMarks& column, bool has_counts);

  /// Whether no cell of this table needs `make_plain`.
  [[nodiscard]] bool are_plain(char separator) const {
    return !comma.is_decimal && !has_other_marks &&
           (!point.is_in_doubt || point.is_decimal || separator == ',');
  }
};

/// All that is known when a cell is read.
struct NumberColumn {
  NumberMarks own{}, table{};
  char separator = ',';
  /// A count has no decimals.
  bool has_counts = false;

  /// Rewrites a number with a decimal point and no grouping. Where the mark stays in doubt, "2.125"
  /// is refused, and "2,125" is left for its reader to refuse, since it may be a list.
  void make_plain(std::string& cell) const;
};

}  // namespace isopleth
