// The rows of a text whose cells are separated by commas, semicolons or tabs, and may be quoted.
#pragma once

#include "models/readers/table.hpp"

namespace isopleth {

/// Titles and notes above a header are looked for among this many lines.
inline constexpr std::size_t lines_sampled = 40;

/// Visits each row that has any text, with its cells trimmed, and returns the separator.
char for_each_separated_row(const StreamedFile& file,
                            const std::function<void(Table::Row&)>& visit);

}  // namespace isopleth
