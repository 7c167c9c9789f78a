// JSON objects as the rows of a table: one to a line, one alone, or an array of them.
#pragma once

#include "models/readers/table.hpp"

namespace isopleth {

bool is_json(const InputFile& file);

/// A column for each key that any object has. A list or an object stays JSON text.
Table parse_json_rows(const InputFile& file);

/// That, or a table of text.
StreamedTable stream_rows(const StreamedFile& file, const KnownColumns& known = {});

inline Table parse_rows(const InputFile& file, const KnownColumns& known = {}) {
  return stream_rows(streamed(file), known).whole();
}

}  // namespace isopleth
