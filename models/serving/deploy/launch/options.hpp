// The options of one command, from its words and its YAML files. A key is written with dashes and
// without leading ones, and with dots for what is nested. They remember which have been asked for,
// so that the rest can be named.
#pragma once

#include <optional>
#include <span>

#include "models/readers/logged_runs.hpp"
#include "models/readers/shell_words.hpp"

namespace isopleth::serving::launch {

/// In every query, `keys` are other names for one option, with spaces between, and the last to be
/// set wins. Where a script leaves its value open, the user's value for `parameter` stands in.
class Options {
 public:
  /// The user's parameters.
  NamedValues stand_ins;

  void add(std::string_view key, const std::string& value);
  void add_words(std::span<const ShellWord> words);
  /// These give way to the options that are there already.
  void add_defaults(const InputFile& yaml);
  void add_variable(const std::string& name, const ShellWord& value);

  /// Those under `key`, over those at the top.
  [[nodiscard]] Options section(const std::string& key) const;

  /// Whether it is there at all, or anything under it.
  [[nodiscard]] bool mentions(std::string_view keys) const;
  /// Whether it is set, to nothing.
  bool is_null(std::string_view keys) { return find(keys) != nullptr && text(keys).empty(); }
  /// The words that belong to no flag.
  std::vector<ShellWord>& arguments() { return arguments_; }

  /// Empty where it is absent or null.
  std::string text(std::string_view keys, const char* parameter = "");
  /// The same, whether the script resolves it or not.
  ShellWord word(std::string_view keys);
  /// From each time that it is set.
  std::vector<std::string> list(std::string_view keys);
  /// With a suffix as engines read it: 8k is 8,000 and 8K is 8,192.
  std::optional<Count> count(std::string_view keys, const char* parameter = "");
  /// At least 1, which is also what its absence means.
  Count ways(std::string_view keys, const char* parameter = "");
  /// The largest of a list of counts.
  std::optional<Count> largest(std::string_view keys);
  /// "--no-" before a name turns it off.
  std::optional<bool> flag(std::string_view keys);
  bool is_on(std::string_view keys) { return flag(keys).value_or(false); }

  /// Throws an `InputError` if it is over `usual`.
  void refuse_over(std::string_view keys, double usual, const char* what);

  /// As they were spelled: those that nothing has asked for and none of these globs matches.
  [[nodiscard]] std::vector<std::string> unread(const std::string& harmless) const;

 private:
  struct Option {
    std::string key, spelled;
    std::vector<ShellWord> values{};
    bool is_read = false;
  };

  void append(Option option);
  static std::vector<Option> from_yaml(const InputFile& yaml, const std::string& parent);
  const Option* find(std::string_view keys);

  std::vector<Option> options_;
  std::vector<ShellWord> arguments_;
};

}  // namespace isopleth::serving::launch
