#include "models/readers/shell_expansion.hpp"

#include <utility>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::shell {
namespace {

constexpr std::string_view word_ends = " \t\n;&|<>()";
constexpr int deepest = 16;
constexpr std::size_t longest_word = 1 << 17;

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

Expander::Expander(std::string_view text, Variables& variables, int depth)
    : rest(text), variables_(variables), depth_(depth) {
  if (depth > deepest) throw InputError("this nests too deeply to be a launch command");
}

bool Expander::take(std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

void Expander::skip_blanks() {
  while (take(" ") || take("\t") || take("\\\n")) {
  }
  if (rest.starts_with('#')) rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
}

bool Expander::is_at_word() const { return !rest.empty() && !is_among(rest.front(), word_ends); }

std::vector<std::string> Expander::fields() {
  splits_ = true;
  read_until(word_ends);
  splits_ = is_open_ = false;
  size_ = 0;
  return std::exchange(fields_, {});
}

std::string Expander::value() {
  read_until(word_ends);
  is_open_ = false;
  size_ = 0;
  return join(std::exchange(fields_, {}), " ");
}

// NOLINTBEGIN(misc-no-recursion): the depth is counted and limited.
std::string Expander::document() {
  read_quoted("");
  return join(fields_, " ");
}

void Expander::add(std::string_view text) {
  size_ += text.size() + (is_open_ ? 0 : 1);
  if (size_ > longest_word) throw InputError("this word is too long for a launch command");
  if (!std::exchange(is_open_, true)) fields_.emplace_back();
  fields_.back() += text;
}

void Expander::add_items(const std::vector<std::string>& items, bool is_quoted) {
  for (const std::string& item : items) {
    if (&item != items.data()) is_open_ = false;
    if (is_quoted || !splits_) {
      add(item);
      continue;
    }
    for (const char letter : item) {
      if (is_among(letter, " \t\n")) {
        is_open_ = false;
      } else {
        add({&letter, 1});
      }
    }
  }
}

void Expander::read_until(std::string_view ends) {
  while (!rest.empty() && !is_among(rest.front(), ends)) {
    if (take("\\\n")) continue;
    if (take("'")) {
      add(enclosed('\'', '\''));
    } else if (take("\"")) {
      if (rest.starts_with('"')) add("");
      read_quoted("\"");
    } else if (is_among(rest.front(), "$`")) {
      read_dollar(false);
    } else {
      if (rest.size() > 1) take("\\");
      add(rest.substr(0, 1));
      rest.remove_prefix(1);
    }
  }
}

void Expander::read_quoted(std::string_view end) {
  while (end.empty() ? !rest.empty() : !take(end)) {
    if (rest.empty()) throw InputError("a \" is never closed");
    if (take("\\\n")) continue;
    if (is_among(rest.front(), "$`")) {
      read_dollar(true);
      continue;
    }
    if (rest.size() > 1 && (is_among(rest[1], "$`\\") || is_among(rest[1], end))) take("\\");
    add(rest.substr(0, 1));
    rest.remove_prefix(1);
  }
}

std::string_view Expander::enclosed(char open, char close) {
  std::size_t unclosed = 1;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == close) {
      if (--unclosed > 0) continue;
      return std::exchange(rest, rest.substr(i + 1)).substr(0, i);
    }
    if (rest[i] == open) ++unclosed;
  }
  throw InputError("a {} is never closed", open);
}

void Expander::read_dollar(bool is_quoted) {
  if (take("`")) {
    enclosed('`', '`');
    return add(unknown("$(...)"));
  }
  take("$");
  if (take("(")) {
    const std::string_view inner = enclosed('(', ')');
    return add(inner.starts_with('(')
                   ? arithmetic(Expander(inner, variables_, depth_ + 1).document(), variables_)
                   : unknown("$(...)"));
  }
  if (take("{")) return add_items(in_braces(enclosed('{', '}')), is_quoted);
  const bool is_special = !rest.empty() && is_among(rest.front(), "0123456789@*#?$!");
  const std::size_t length = is_special ? 1 : name_length(rest);
  if (length == 0) return add("$");
  add_items(in_braces(std::exchange(rest, rest.substr(length)).substr(0, length)), is_quoted);
}

std::vector<std::string> Expander::in_braces(std::string_view text) {
  if (text.starts_with('@') || text.starts_with('*')) return {};
  Expander inner(text, variables_, depth_ + 1);
  const std::string name(
      text.substr(0, name_length(text) > 0 ? name_length(text) : text.find_first_of(":-=+?", 1)));
  inner.take(name);
  const auto found = variables_.find(name);
  const bool is_set = found != variables_.end();
  std::vector<std::string> open = {unknown("$" + join(split(name, " \t\n"), ""))};
  std::vector<std::string> items = is_set ? found->second : open;
  if (!inner.take("[@]") && !inner.take("[*]")) items.resize(1);
  if (inner.rest.empty()) return items;

  const bool is_missing = (inner.take(":") && join(items, "").empty()) || !is_set;
  const auto other = [&] {
    inner.read_until("");
    return inner.fields_.empty() ? std::vector<std::string>{""} : inner.fields_;
  };
  if (inner.take("-")) return is_missing ? other() : items;
  if (inner.take("=")) return is_missing ? variables_[name] = other() : items;
  if (inner.take("+")) return is_missing ? std::vector<std::string>{} : other();
  return inner.take("?") ? items : open;
}
// NOLINTEND(misc-no-recursion)

}  // namespace isopleth::shell
