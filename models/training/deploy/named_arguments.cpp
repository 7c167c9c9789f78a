#include "models/training/deploy/named_arguments.hpp"

#include <array>
#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::training {

std::string NamedArguments::text(std::string_view names) const {
  for (const std::string& name : split(names)) {
    asked.insert(name);
    const auto found = values.find(name);
    if (found != values.end() && unresolved.contains(name)) {
      throw InputError("its {} is {}, which only running it would tell; write the value there",
                       name, found->second);
    }
    if (found != values.end() && !index_of(std::array{"", "None", "null"}, found->second))
      return found->second;
  }
  return "";
}

bool NamedArguments::has(std::string_view names) const {
  const auto has_value = [&](const std::string& name) {
    asked.insert(name);
    return unresolved.contains(name) || !text(name).empty();
  };
  return std::ranges::count_if(split(names), has_value) > 0;
}

bool NamedArguments::is_on(std::string_view names) const {
  const auto is_true = [&](const std::string& name) {
    return has(name) && (unresolved.contains(name) || lower_case(text(name)) == "true");
  };
  return std::ranges::count_if(split(names), is_true) > 0;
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

std::string split_text(const std::vector<double>& chunks) {
  std::vector<std::string> terms;
  for (auto from = chunks.begin(); from != chunks.end();) {
    const auto to =
        std::find_if(from + 1, chunks.end(), [&](double size) { return size != *from; });
    terms.push_back(exact_number(*from) + (to - from > 1 ? fmt::format("x{}", to - from) : ""));
    from = to;
  }
  return join(terms, "+");
}

}  // namespace isopleth::training
