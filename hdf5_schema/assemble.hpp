// Makes a cube from a journal. At any moment the path holds what it held before, or the whole cube.
#pragma once

#include "hdf5_schema/journal.hpp"

namespace isopleth {

/// For the writer of a complete journal, which is then removed. False, with nothing changed, if it
/// was `interrupted`. Throws a `LostRecord` if the journal turns out not to be complete.
bool finish_cube(
    const Journal& journal, const std::filesystem::path& cube,
    const std::function<bool()>& interrupted = [] { return false; });

/// For anyone, even while a run appends: what the journal has so far, with the rest pending. Throws
/// an `InputError` if that would replace results that the journal lacks. Returns the journal's
/// warnings.
std::vector<std::string> assemble_so_far(const std::filesystem::path& journal_file,
                                         const std::filesystem::path& cube);

}  // namespace isopleth
