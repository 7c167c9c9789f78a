#include "models/readers/shell_values.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::shell {
namespace {

constexpr double not_known = std::numeric_limits<double>::quiet_NaN();

double number_in(std::string_view text) { return parse_number(text).value_or(not_known); }

// NOLINTBEGIN(misc-no-recursion): the depth is counted and limited.
class Sum {
 public:
  Sum(std::string_view text, const Variables& variables) : rest_(text), variables_(variables) {}

  double whole() {
    const double value = sum(0);
    return trim(rest_).empty() ? value : not_known;
  }

 private:
  bool take(char sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  double sum(int depth) {
    for (double value = product(depth);;) {
      if (take('+')) {
        value += product(depth);
      } else if (take('-')) {
        value -= product(depth);
      } else {
        return value;
      }
    }
  }

  double product(int depth) {
    for (double value = factor(depth);;) {
      if (take('*')) {
        value *= factor(depth);
      } else if (take('/')) {
        value = std::trunc(value / factor(depth));
      } else if (take('%')) {
        value = std::fmod(value, factor(depth));
      } else {
        return value;
      }
    }
  }

  double factor(int depth) {
    constexpr int most_brackets = 32;
    if (depth > most_brackets) return not_known;
    if (take('-')) return -factor(depth + 1);
    if (take('(')) {
      const double value = sum(depth + 1);
      return take(')') ? value : not_known;
    }
    const std::size_t name = name_length(rest_);
    const std::string_view word =
        rest_.substr(0, name > 0 ? name : rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(word.size());
    if (name == 0) return number_in(word);
    const auto found = variables_.find(word);
    return found == variables_.end() || found->second.empty() ? not_known
                                                              : number_in(found->second.front());
  }

  std::string_view rest_;
  const Variables& variables_;
};
// NOLINTEND(misc-no-recursion)

std::optional<bool> compare(const std::string& left, std::string_view how,
                            const std::string& right) {
  if (!is_known(left + right) || right.find_first_of("*?[") != std::string::npos)
    return std::nullopt;
  if (how == "=" || how == "==" || how == "!=") return (left == right) == (how != "!=");
  const double lead = number_in(left) - number_in(right);
  const std::map<std::string_view, bool> outcomes = {{"-eq", lead == 0}, {"-ne", lead != 0},
                                                     {"-lt", lead < 0},  {"-le", lead <= 0},
                                                     {"-gt", lead > 0},  {"-ge", lead >= 0}};
  if (std::isnan(lead) || !outcomes.contains(how)) return std::nullopt;
  return outcomes.at(how);
}

}  // namespace

std::size_t name_length(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return 0;
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_name) - text.begin());
}

std::string arithmetic(std::string_view expression, const Variables& variables) {
  constexpr double largest_exact = 9e15;
  const double value = Sum(expression, variables).whole();
  return std::abs(value) < largest_exact ? fmt::format("{}", std::llround(value))
                                         : unknown("$((...))");
}

std::optional<bool> outcome_of_test(std::span<const std::string> words) {
  if (words.size() == 1 && (words[0] == "true" || words[0] == "false")) return words[0] == "true";
  if (words.size() < 3 || (words[0] != "[" && words[0] != "[[" && words[0] != "test"))
    return std::nullopt;
  words = words.subspan(1, words.size() - (words[0] == "test" ? 1 : 2));
  if (words.size() == 3) return compare(words[0], words[1], words[2]);
  if (words.size() == 2 && (words[0] == "-z" || words[0] == "-n") && is_known(words[1]))
    return words[1].empty() == (words[0] == "-z");
  return std::nullopt;
}

}  // namespace isopleth::shell
