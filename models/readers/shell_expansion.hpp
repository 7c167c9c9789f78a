// Reads the words of a shell script one at a time: their quotes, and what their variables stand
// for.
#pragma once

#include "models/readers/shell_values.hpp"

namespace isopleth::shell {

class Expander {
 public:
  /// `depth` counts the texts that this one is inside.
  Expander(std::string_view text, Variables& variables, int depth);

  /// What is still to read.
  std::string_view rest;

  bool take(std::string_view prefix);
  /// Continuations and a comment too, but not the end of a line.
  void skip_blanks();
  [[nodiscard]] bool is_at_word() const;

  /// The next word, as the none or several that it expands to.
  std::vector<std::string> fields();
  /// The same in one piece, as on the right of an assignment.
  std::string value();
  /// All the rest, as in a here-document.
  std::string document();

 private:
  void read_until(std::string_view ends);
  void read_quoted(std::string_view end);
  void read_dollar(bool is_quoted);
  std::vector<std::string> in_braces(std::string_view text);
  /// Up to the bracket that closes the one just read.
  std::string_view enclosed(char open, char close);
  void add(std::string_view text);
  void add_items(const std::vector<std::string>& items, bool is_quoted);

  Variables& variables_;
  int depth_;
  std::vector<std::string> fields_;
  /// Whether the last of `fields_` takes what comes next.
  bool is_open_ = false;
  bool splits_ = false;
  std::size_t size_ = 0;
};

}  // namespace isopleth::shell
