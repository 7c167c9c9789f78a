// Most lines of a log in JSON are one object of numbers, plain strings and lists of numbers. Such a
// line is taken apart in place, many times faster than a document can be built from it.
#pragma once

#include <string_view>
#include <vector>

namespace isopleth {

struct JsonField {
  std::string_view key;
  /// As written, but a string is without its quotes.
  std::string_view value;
};

/// False for any other line, whether it is valid JSON or not.
bool split_flat_object(std::string_view line, std::vector<JsonField>& fields);

}  // namespace isopleth
