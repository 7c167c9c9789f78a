// The text of a file as editors and spreadsheets save it.
#pragma once

#include <string>

#include "models/core/input_files.hpp"

namespace isopleth {

/// UTF-8 with plain line feeds, from UTF-8 or UTF-16 with any line ending and byte-order mark.
std::string decode_text(const InputFile& file);

/// The same in pieces, each of whole lines. The first has a MiB or more, if the file has.
void for_each_piece(const StreamedFile& file, const StreamedFile::Visit& visit);

/// As `decode_text`, for a file that is parsed whole and so has a lower limit on its size.
std::string decode_document(const InputFile& file);

}  // namespace isopleth
