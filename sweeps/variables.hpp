// Gives each name in a sweep's tables a variable, and each variable its fixed value or its axis.
#pragma once

#include <map>

#include "sweeps/sections.hpp"
#include "sweeps/sweep.hpp"

namespace isopleth {

class VariableBinder {
 public:
  /// Fills in the variables, fixed values and dimensions of `sweep`, and declares derived names.
  VariableBinder(Sweep& sweep, const Sections& sections);

  /// Whether the sweep, or the parameter's fallback, gives this variable a value everywhere.
  [[nodiscard]] bool has_value(std::size_t variable) const;

  /// A name that is not a parameter is of use only to formulas, so one that is neither read
  /// nor stored is a slip.
  void refuse_unread_names(const std::vector<std::size_t>& read) const;

 private:
  std::size_t declare(const std::string& name, const std::string& place);
  std::size_t claim(const SweepEntry& entry);
  double parse(std::size_t variable, const std::string& text, const std::filesystem::path& folder);
  double parse(std::size_t variable, const SweepEntry& entry);
  Axis plain_axis(const SweepEntry& entry);
  Axis axis_of_cases(const SweepEntry& entry);
  void add_case_column(Axis& axis, const SweepEntry& entry,
                       const std::vector<const toml::node*>& cases, const TomlEntry& key);
  [[noreturn]] void refuse_unknown(const std::string& name, const std::string& place) const;

  [[noreturn]] void refuse_own_value(const SweepEntry& entry, const std::string& fault) const;

  Sweep& sweep_;
  const Sections& sections_;
  /// The entry that set each variable.
  std::map<std::size_t, SweepEntry> claims_;
};

}  // namespace isopleth
