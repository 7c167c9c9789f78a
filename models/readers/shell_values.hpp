// The variables of a shell script, and the sums and tests that it makes of them. In their text, a
// mark stands before each piece that only running the script would tell.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth::shell {

inline constexpr char unknown_mark = '\0';

inline std::string unknown(std::string_view text) { return unknown_mark + std::string(text); }
inline bool is_known(std::string_view text) { return text.find(unknown_mark) == std::string::npos; }

/// A scalar is an array of one.
using Variables = std::map<std::string, std::vector<std::string>, std::less<>>;

/// The length of the variable's name that `text` starts with.
std::size_t name_length(std::string_view text);

/// Whole numbers and variables, with `+ - * / %` and brackets.
std::string arithmetic(std::string_view expression, const Variables& variables);

/// Of the words of `[ ... ]`, `[[ ... ]]` or `test`; nothing where that cannot be told.
std::optional<bool> outcome_of_test(std::span<const std::string> words);

}  // namespace isopleth::shell
