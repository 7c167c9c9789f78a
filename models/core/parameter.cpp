#include "models/core/parameter.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth {
namespace {

double parse_boolean(const Parameter& parameter, std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || parse_number(word) == 1) return 1;
  if (word == "false" || word == "no" || parse_number(word) == 0) return 0;
  throw InputError("{} = {} must be true or false", parameter.name, text);
}

double parse_choice(const Parameter& parameter, std::string_view text) {
  auto index = index_of(parameter.choices, text);
  if (!index) index = index_of(parameter.choices, lower_case(text));
  if (!index) {
    throw InputError("{} = {} is not available; {}", parameter.name, text,
                     suggestion(text, parameter.choices));
  }
  return static_cast<double>(*index);
}

/// `wall_days = 60` and `step_time_s = 2` leave no doubt about the unit.
bool name_ends_in_unit(const Parameter& parameter) {
  const std::string unit = parameter.unit == "d" ? "days" : lower_case(parameter.unit);
  return parameter.name.ends_with("_" + unit);
}

double parse_amount(const Parameter& parameter, std::string_view text) {
  if (parameter.unit.starts_with("USD") && text.starts_with('$')) text.remove_prefix(1);
  if (needs_unit(parameter.unit) && !name_ends_in_unit(parameter) && parse_number(text)) {
    throw InputError(R"({0} = {1} needs a unit, such as "{1} {2}")", parameter.name, text,
                     parameter.unit);
  }
  return round_coordinate(at(parameter.name, [&] { return parse_quantity(text, parameter.unit); }));
}

/// Where the choices are all the sets of some names, only those names are listed.
std::string describe_choices(std::vector<std::string> choices) {
  const auto is_set = [](const std::string& choice) { return choice.find('+') != choice.npos; };
  const bool has_sets = std::erase_if(choices, is_set) > 0;
  return join(choices, ", ") + (has_sets ? ", or several joined by +" : "");
}

}  // namespace

bool Parameter::admits(double number) const {
  return std::isfinite(number) && number >= minimum && number <= maximum &&
         (kind == Kind::real || number == std::floor(number));
}

double parse_unchecked(const Parameter& parameter, std::string_view text) {
  text = trim(text);
  if (text.empty()) throw InputError("{} has no value; give one or leave it out", parameter.name);
  if (parameter.notation != nullptr)
    return round_coordinate(at(parameter.name, [&] { return parameter.notation(text); }));
  if (parameter.kind == Kind::boolean) return parse_boolean(parameter, text);
  return parameter.is_number() ? parse_amount(parameter, text) : parse_choice(parameter, text);
}

double parse_value(const Parameter& parameter, std::string_view text) {
  const double value = parse_unchecked(parameter, text);
  if (!parameter.admits(value)) {
    throw InputError("{} = {} must be {}", parameter.name, trim(text), describe_range(parameter));
  }
  return value;
}

double parse_at(std::string_view place, const Parameter& parameter, std::string_view text) {
  return at(place, [&] { return parse_value(parameter, text); });
}

std::string format_value(const Parameter& parameter, double value) {
  if (parameter.kind == Kind::boolean) return value != 0 ? "true" : "false";
  if (!parameter.is_number()) return parameter.choices.at(static_cast<std::size_t>(value));
  return exact_number(value) + (needs_unit(parameter.unit) ? " " + parameter.unit : "");
}

std::string describe_range(const Parameter& parameter) {
  if (parameter.kind == Kind::boolean) return "true or false";
  if (parameter.kind == Kind::choice) return describe_choices(parameter.choices);
  if (parameter.kind == Kind::source) return "text";
  std::string words = parameter.kind == Kind::integer ? "a whole number" : "a number";
  if (std::isfinite(parameter.minimum)) {
    words += " from " + format_value(parameter, parameter.minimum);
  }
  if (std::isfinite(parameter.maximum)) {
    words += " up to " + format_value(parameter, parameter.maximum);
  }
  return words;
}

}  // namespace isopleth
