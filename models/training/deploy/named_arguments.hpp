// A job as its framework describes it, and the plan that follows in the terms of `training`.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace isopleth::training {

/// Values are as Python or JSON print them. Where a method takes several names, with spaces between
/// them, the first that has a value counts: releases differ in what they call an argument.
struct NamedArguments {
  std::map<std::string, std::string> values{};
  /// Those whose values, such as "$TP", only running a script would tell. Each is taken for a
  /// switch with stray words after it until its value is asked for, which is an `InputError`.
  std::set<std::string> unresolved{};
  /// Every name looked up so far. The others have had no effect on the plan.
  mutable std::set<std::string> asked{};

  /// Empty for None.
  [[nodiscard]] std::string text(std::string_view names) const;
  [[nodiscard]] bool has(std::string_view names) const;
  /// Whether any of them is true.
  [[nodiscard]] bool is_on(std::string_view names) const;
  /// Whatever the case, and whatever is around it, as in "AttnBackend.flash".
  [[nodiscard]] bool mentions(std::string_view names, std::string_view word) const;
  /// Throws an `InputError` if it is something else.
  [[nodiscard]] double number_or(std::string_view names, double otherwise) const;
};

/// By parameter, as a user would write them.
using PlanValues = std::map<std::string, std::string>;

/// A parameter, or one of its values, and what a framework calls it.
struct Synonym {
  const char* ours;
  const char* theirs;
};

struct FrameworkPlan {
  /// An empty one is not known.
  PlanValues values{};
  /// The parameters that the user must give, each with why the arguments do not settle it.
  std::map<std::string, std::string> open{};

  /// NaN is not known.
  void set_number(const std::string& parameter, double value);
  void set_switch(const std::string& parameter, bool is_on);
  bool operator==(const FrameworkPlan&) const = default;
};

/// The layers of each chunk, as `stage_split` takes them.
std::string split_text(const std::vector<double>& chunks);

}  // namespace isopleth::training
