// `isopleth --complete WORD...` prints what the last word of a command line could become, one a
// line, with its meaning after a tab. It prints nothing where a shell should offer files.
#pragma once

#include <ostream>

#include "cli/command.hpp"

namespace isopleth::cli {

inline constexpr const char* completion_argument = "--complete";

/// `words` are without the program's name. The last is being typed, and may be empty.
void print_completions(std::ostream& out, const Texts& words, const Catalog& catalog);

}  // namespace isopleth::cli
