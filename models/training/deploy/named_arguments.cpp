#include "models/training/deploy/named_arguments.hpp"

#include <array>
#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::training {

std::string NamedArguments::text(std::string_view names) const {
  for (const std::string& name : split(names)) {
    const auto found = values.find(name);
    if (found != values.end() && !index_of(std::array{"", "None", "null"}, found->second))
      return found->second;
  }
  return "";
}

bool NamedArguments::is_on(std::string_view names) const {
  return std::ranges::any_of(
      split(names), [&](const std::string& name) { return lower_case(text(name)) == "true"; });
}

bool NamedArguments::mentions(std::string_view names, std::string_view word) const {
  return lower_case(text(names)).find(word) != std::string::npos;
}

double NamedArguments::number_or(std::string_view names, double otherwise) const {
  if (!has(names)) return otherwise;
  if (const std::optional<double> number = parse_number(text(names))) return *number;
  throw InputError("its {} is \"{}\", which is not a number", split(names).front(), text(names));
}

void FrameworkPlan::set_number(const std::string& parameter, double value) {
  values[parameter] = std::isnan(value) ? "" : exact_number(value);
}

void FrameworkPlan::set_switch(const std::string& parameter, bool is_on) {
  values[parameter] = is_on ? "true" : "false";
}

}  // namespace isopleth::training
