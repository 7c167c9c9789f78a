// Spreadsheets write numbers with the marks of their country: 1234.5, 1,234.5, 1234,5 or 1.234,5.
#pragma once

#include <string>
#include <string_view>

namespace isopleth {

/// What the mark in "1,234" or "1.234" is, is learned from a table's other numbers.
class NumberMarks {
 public:
  void learn_from(std::string_view cell);
  void learn_from(const NumberMarks& others);

  /// Whether no cell needs `make_plain`.
  [[nodiscard]] bool are_plain(char separator) const {
    return !has_commas_ && !has_other_marks_ && (has_points_ || separator != ';');
  }

  /// Rewrites a number with a decimal point and no grouping. Where nothing has shown the mark,
  /// "1,234" stays as it is, for its reader to refuse, and "1.234" is refused among semicolons.
  void make_plain(std::string& cell, char separator) const;

 private:
  bool has_points_ = false;
  bool has_commas_ = false;
  bool has_other_marks_ = false;
};

}  // namespace isopleth
