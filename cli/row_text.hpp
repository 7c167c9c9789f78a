// The text of one row after another, in CSV or JSON. An answer may have millions, so nothing is
// allocated for a row, and a value that repeats the one above it keeps its text.
#pragma once

#include <string_view>
#include <vector>

#include "models/core/value.hpp"

namespace isopleth::cli {

class RowText {
 public:
  /// Each row is a whole line.
  static RowText csv(std::size_t columns);
  /// Each row is an object.
  static RowText json(const std::vector<std::string>& names);

  /// Valid until the next.
  std::string_view of(const std::vector<Value>& row);

 private:
  struct Column {
    /// What stands between the column before and this one's value.
    std::size_t lead = 0;
    /// The lead and the last value's text, in the first `length` characters.
    std::string text{};
    std::size_t length = 0;
    Value last{};
  };

  RowText(const std::vector<std::string>& leads, char end, std::string (*text_of)(const Value&));
  void write(Column& column, const Value& value) const;

  std::vector<Column> columns_;
  char end_;
  std::string (*text_of_)(const Value&);
  std::string line_;
};

}  // namespace isopleth::cli
