// A job as its framework describes it, and the plan that follows in the terms of `training`.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace isopleth::training {

/// Values are as Python or JSON print them. Where a method takes several names, with spaces between
/// them, the first that has a value counts: releases differ in what they call an argument.
struct NamedArguments {
  std::map<std::string, std::string> values{};

  /// Empty for None.
  [[nodiscard]] std::string text(std::string_view names) const;
  [[nodiscard]] bool has(std::string_view names) const { return !text(names).empty(); }
  /// Whether any of them is true.
  [[nodiscard]] bool is_on(std::string_view names) const;
  /// Whatever the case, and whatever is around it, as in "AttnBackend.flash".
  [[nodiscard]] bool mentions(std::string_view names, std::string_view word) const;
  /// Throws an `InputError` if it is something else.
  [[nodiscard]] double number_or(std::string_view names, double otherwise) const;
};

struct FrameworkPlan {
  /// By parameter, as a user would write them. An empty one is not known.
  std::map<std::string, std::string> values{};
  /// The parameters that the user must give, each with why the arguments do not settle it.
  std::map<std::string, std::string> open{};

  /// NaN is not known.
  void set_number(const std::string& parameter, double value);
  void set_switch(const std::string& parameter, bool is_on);
  bool operator==(const FrameworkPlan&) const = default;
};

}  // namespace isopleth::training
