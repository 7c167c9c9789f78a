#include "models/readers/shell_words.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <boost/algorithm/string/replace.hpp>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/readers/decode.hpp"
#include "models/readers/shell_expansion.hpp"

namespace isopleth {
namespace {

using namespace shell;

/// Of all words and variables, as the commands hold them.
constexpr std::size_t most_bytes = 1 << 25;

ShellWord word_of(std::string text) {
  const bool is_resolved = std::erase(text, unknown_mark) == 0;
  return {std::move(text), is_resolved};
}

/// Whether something runs.
enum class Runs : std::uint8_t { no, maybe, yes };

Runs runs_if(std::optional<bool> test) {
  if (!test) return Runs::maybe;
  return *test ? Runs::yes : Runs::no;
}

Runs unless(Runs runs) { return runs == Runs::maybe ? runs : runs_if(runs == Runs::no); }

/// An `if` or a `case`.
struct Choice {
  Runs outside = Runs::yes, earlier_branch = Runs::no, branch = Runs::yes;
  std::optional<std::string> subject{};

  void enter(Runs condition) {
    branch = std::min(condition, unless(earlier_branch));
    earlier_branch = std::max(earlier_branch, condition);
  }
};

struct Script {
  Variables variables;
  std::vector<ShellCommand> commands;
  std::size_t line = 1, bytes = 0;

  void count(const std::string& text) {
    bytes += text.size() + sizeof(ShellWord);
    if (bytes > most_bytes) throw InputError("this is too long to be a launch script");
  }
};

// NOLINTBEGIN(misc-no-recursion): the depth is counted and limited.
class ScriptReader {
 public:
  ScriptReader(std::string_view text, Script& script, int depth)
      : script_(script), in_(text, script.variables, depth), counted_(text), depth_(depth) {}

  void read() {
    for (in_.skip_blanks(); !in_.rest.empty(); in_.skip_blanks()) {
      if (!read_separator() && !read_keyword()) read_command();
    }
  }

 private:
  struct Document {
    std::optional<std::size_t> command;
    std::string end;
    bool expands = true, drops_tabs = false;
  };

  [[nodiscard]] Runs in_branch() const {
    return choices_.empty() ? Runs::yes : std::min(choices_.back().outside, choices_.back().branch);
  }
  [[nodiscard]] Runs runs() const { return std::min(in_branch(), in_list_); }

  bool read_separator() {
    if (const bool is_and = in_.take("&&"); is_and || in_.take("||")) {
      is_and_ = is_and;
      in_list_ = is_and ? succeeded_ : unless(succeeded_);
      return true;
    }
    if (in_.take(";;")) {
      expects_pattern_ = true;
    } else if (in_.take("\n")) {
      for (const Document& document : std::exchange(documents_, {})) read_document(document);
    } else if (!in_.take(";") && !in_.take("&") && !in_.take("|") && !in_.take("(") &&
               !in_.take(")")) {
      return false;
    }
    in_list_ = Runs::yes;
    is_and_.reset();
    return true;
  }

  bool read_keyword() {
    const std::string_view word = in_.rest.substr(0, in_.rest.find_first_of(" \t\n;"));
    if (expects_pattern_ && word != "esac") return read_pattern();
    if (!index_of(std::array{"if", "then", "elif", "else", "fi", "case", "esac", "do", "done", "{",
                             "}", "for"},
                  word))
      return false;
    in_.take(word);
    in_.skip_blanks();
    if (word == "if" || word == "case") choices_.push_back({.outside = runs()});
    if (word == "for") {
      const std::string name = in_.value();
      script_.variables[name] = {unknown("$" + name)};
    }
    if (choices_.empty()) return true;
    if (word == "then") choices_.back().enter(succeeded_);
    if (word == "elif") choices_.back().branch = unless(choices_.back().earlier_branch);
    if (word == "else") choices_.back().enter(Runs::yes);
    if (word == "fi" || word == "esac") choices_.pop_back();
    expects_pattern_ = word == "case";
    if (expects_pattern_) {
      choices_.back().subject = in_.value();
      in_.skip_blanks();
      in_.take("in");
    }
    return true;
  }

  bool read_pattern() {
    expects_pattern_ = false;
    if (choices_.empty()) return false;
    Runs matches = Runs::no;
    for (bool has_more = true; has_more; has_more = in_.take("|")) {
      in_.skip_blanks();
      const std::string pattern = in_.value();
      const std::array<std::string, 4> test = {
          "test", choices_.back().subject.value_or(unknown("")), "=", pattern};
      matches = std::max(matches, pattern == "*" ? Runs::yes : runs_if(outcome_of_test(test)));
      in_.skip_blanks();
    }
    choices_.back().enter(matches);
    return true;
  }

  void read_document(const Document& document) {
    std::string text;
    while (true) {
      if (in_.rest.empty()) throw InputError("no line ends the here-document {}", document.end);
      std::string_view line = in_.rest.substr(0, in_.rest.find('\n'));
      in_.take(line);
      in_.take("\n");
      while (document.drops_tabs && line.starts_with('\t')) line.remove_prefix(1);
      if (line == document.end) break;
      text.append(line) += '\n';
    }
    if (!document.command) return;
    if (document.expands) text = Expander(text, script_.variables, depth_).document();
    script_.count(text);
    script_.commands[*document.command].input = word_of(text);
  }

  bool read_redirection(ShellCommand& command) {
    const bool is_of_errors = in_.rest.starts_with("2>") && in_.take("2");
    if (in_.rest.starts_with("1>")) in_.take("1");
    if (!in_.rest.starts_with("<<<") && in_.take("<<")) {
      const bool drops_tabs = in_.take("-");
      in_.skip_blanks();
      const bool expands = in_.rest.find_first_of("'\"\\") != 0;
      documents_.push_back({std::nullopt, in_.value(), expands, drops_tabs});
      return true;
    }
    const bool writes = in_.take(">>") || in_.take(">") || in_.take("&>");
    if (!writes && !in_.take("<<<") && !in_.take("<")) return false;
    const bool is_file = !in_.take("&");
    in_.skip_blanks();
    const std::string target = in_.value();
    if (writes && is_file && !is_of_errors) command.output = word_of(target);
    return true;
  }

  std::vector<std::string> read_array() {
    std::vector<std::string> items;
    for (in_.skip_blanks(); !in_.take(")"); in_.skip_blanks()) {
      if (in_.take("\n")) continue;
      if (!in_.is_at_word()) throw InputError("the ( of an array is never closed");
      for (std::string& item : in_.fields()) {
        script_.count(item);
        items.push_back(std::move(item));
      }
    }
    return items;
  }

  /// `before` keeps what it replaces.
  bool read_assignment(std::map<std::string, std::optional<std::vector<std::string>>>& before) {
    const std::string name(in_.rest.substr(0, name_length(in_.rest)));
    const bool appends = !name.empty() && in_.take(name + "+=");
    if (name.empty() || (!appends && !in_.take(name + "="))) return false;
    const bool is_array = in_.take("(");
    std::vector<std::string> items = is_array ? read_array() : std::vector{in_.value()};
    if (runs() == Runs::no) return true;
    if (runs() == Runs::maybe) items = {(appends && !is_array ? " " : "") + unknown("$" + name)};

    const auto [found, is_new] = script_.variables.try_emplace(name);
    std::vector<std::string>& value = found->second;
    before.try_emplace(name, is_new ? std::nullopt : std::optional(value));
    if (!appends) value.clear();
    if (!is_array && !value.empty()) {
      value.front() += items.front();
    } else {
      value.insert(value.end(), items.begin(), items.end());
    }
    for (const std::string& item : value) script_.count(item);
    return true;
  }

  void read_command() {
    if (depth_ == 0) {
      const std::string_view passed = counted_.substr(0, counted_.size() - in_.rest.size());
      script_.line += static_cast<std::size_t>(std::ranges::count(passed, '\n'));
      counted_ = in_.rest;
    }
    ShellCommand command{.line = script_.line};
    std::vector<std::string> words;
    std::map<std::string, std::optional<std::vector<std::string>>> before;
    const std::size_t earlier_documents = documents_.size();
    const auto only_sets = [&] {
      return words.empty() ||
             index_of(std::array{"export", "declare", "local", "readonly"}, words.front());
    };
    for (;; in_.skip_blanks()) {
      if (read_redirection(command)) continue;
      if (!in_.is_at_word()) break;
      if ((only_sets() || words.back() == "env") && read_assignment(before)) continue;
      for (std::string& word : in_.fields()) {
        script_.count(word);
        words.push_back(std::move(word));
      }
    }
    note_outcome(only_sets() ? Runs::yes : runs_if(outcome_of_test(words)));
    if (only_sets() || runs() == Runs::no) return;
    for (std::size_t i = earlier_documents; i < documents_.size(); ++i)
      documents_[i].command = script_.commands.size();
    add(std::move(command), words);
    for (auto& [name, value] : before) {
      script_.variables.erase(name);
      if (value) script_.variables[name] = std::move(*value);
    }
  }

  void note_outcome(Runs succeeds) {
    if (!is_and_) {
      succeeded_ = succeeds;
    } else {
      succeeded_ = *is_and_ ? std::min(succeeded_, succeeds) : std::max(succeeded_, succeeds);
    }
  }

  void add(ShellCommand command, std::vector<std::string> words) {
    std::string inner;
    const auto shell = std::ranges::adjacent_find(words, [](const auto& word, const auto& next) {
      const std::string name = word.substr(word.rfind('/') + 1);
      return (name == "sh" || name == "bash") && (next == "-c" || next == "-lc");
    });
    if (words.front() == "eval") {
      inner = join({words.begin() + 1, words.end()}, " ");
      words.resize(1);
    } else if (words.end() - shell > 2) {
      inner = shell[2];
      words.erase(shell + 2, words.end());
    }
    for (const std::string& word : words) command.words.push_back(word_of(word));
    for (const auto& [name, items] : script_.variables)
      script_.count((command.environment[name] = word_of(join(items, " "))).text);
    script_.commands.push_back(std::move(command));
    if (!inner.empty()) ScriptReader(inner, script_, depth_ + 1).read();
  }

  Script& script_;
  Expander in_;
  /// From the start of the command whose line is `script_.line`.
  std::string_view counted_;
  int depth_;
  std::vector<Choice> choices_;
  bool expects_pattern_ = false;
  /// Here-documents wait for the end of their line.
  std::vector<Document> documents_;
  /// In a list joined by `&&` and `||`: the last of those, the outcome so far, and what follows.
  std::optional<bool> is_and_;
  Runs succeeded_ = Runs::maybe, in_list_ = Runs::yes;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<ShellCommand> read_shell_commands(const InputFile& file) {
  // Commands are often pasted from web pages, with their no-break spaces.
  const std::string text = boost::replace_all_copy(decode_text(file), "\xC2\xA0", " ");
  Script script;
  try {
    ScriptReader(text, script, 0).read();
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", file.origin, script.line, error.what());
  }
  return std::move(script.commands);
}

}  // namespace isopleth
