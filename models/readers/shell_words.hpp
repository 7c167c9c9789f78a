// The commands of a shell script, as the words that each would be given. Nothing is run, and the
// script is taken to have no arguments and to inherit no variables. A branch that a plain test
// rules out is skipped; what is set in one that cannot be decided is not known.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/core/input_files.hpp"

namespace isopleth {

struct ShellWord {
  /// What cannot be resolved stands in it as "$NAME" or "$(...)".
  std::string text;
  bool is_resolved = true;
};

struct ShellCommand {
  /// Where it starts, from 1.
  std::size_t line = 0;
  /// Never empty. Without assignments before it, and without redirections.
  std::vector<ShellWord> words{};
  /// The variables set so far, exported or not, and those set for this command alone.
  std::map<std::string, ShellWord> environment{};
  /// For `cat > FILE <<EOF`: the file, and the text of the here-document.
  ShellWord output{}, input{};
};

/// Those in the text of `eval` and `sh -c` too. Throws an `InputError` that names the line.
std::vector<ShellCommand> read_shell_commands(const InputFile& file);

}  // namespace isopleth
