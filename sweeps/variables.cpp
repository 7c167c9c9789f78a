#include "sweeps/variables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "sweeps/axis_values.hpp"

namespace isopleth {
namespace {

/// Of the sweep's own name, for a model that takes any.
Kind kind_of(const SweepEntry& entry) {
  const std::vector<const toml::node*> values = elements_of(*entry.node);
  const auto is_text = [](const toml::node* value) {
    // A flag has no quotes to tell text by.
    return value->is_string() &&
           (!place_of(*value).starts_with("--") || !parse_number(**value->as_string()));
  };
  if (std::ranges::any_of(values, is_text)) return Kind::choice;
  return !values.empty() && values.front()->is_boolean() ? Kind::boolean : Kind::real;
}

/// The names of all the cases, as choices.
Parameter case_names(const SweepEntry& entry) {
  Parameter names{.name = entry.name, .kind = Kind::choice};
  if (entry.node->as_array()->size() > most_names)
    throw InputError("{}: an axis may have up to {}; split the sweep", entry.place(),
                     counted(most_names, "case"));
  for (const toml::node* one : elements_of(*entry.node)) {
    const std::string name = scalar_text(required(*one->as_table(), "name"), "a case's name");
    if (name.empty() || index_of(names.choices, name)) {
      throw InputError("{}: each case of {} needs a name of its own, not \"{}\"", place_of(*one),
                       entry.name, name);
    }
    names.choices.push_back(name);
  }
  return names;
}

/// The positions of the cases that `--set` leaves.
std::vector<double> chosen_cases(const SweepEntry& entry, const Parameter& names) {
  if (entry.only_cases != nullptr) {
    const auto parse = [&](const std::string& text) { return parse_value(names, text); };
    return at(place_of(*entry.only_cases),
              [&] { return axis_values(*entry.only_cases, names, parse); });
  }
  std::vector<double> all(names.choices.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

VariableBinder::VariableBinder(Sweep& sweep, const Sections& sections)
    : sweep_(sweep), sections_(sections) {
  sweep.fixed = sweep.settings.fallbacks().values;
  for (const Parameter& parameter : sweep.settings.parameters())
    sweep.variables.push_back({parameter});
  for (const Metric& metric : sweep.spec().metrics) {
    sweep.variables.push_back({{.name = metric.name, .unit = metric.unit}, true});
  }
  sweep.variables.push_back(
      {{.name = "bottleneck", .kind = Kind::choice, .choices = sweep.spec().bottlenecks}});
  sweep.fixed.resize(sweep.variables.size(), no_value);

  for (const SweepEntry& entry : sections.fixed) {
    const std::size_t variable = claim(entry);
    sweep.fixed[variable] = parse(variable, entry);
  }
  double points = 1;
  for (const std::vector<SweepEntry>* section : {&sections.axes, &sections.over}) {
    if (section->size() > most_axes) {
      throw InputError("{}: at most {} axes are allowed; fix some, or join them as cases",
                       section->back().place(), most_axes);
    }
    for (const SweepEntry& entry : *section) {
      sweep.dimensions.push_back(entry.has_cases() ? axis_of_cases(entry) : plain_axis(entry));
      points *= static_cast<double>(sweep.dimensions.back().size());
      if (points > (section == &sections.axes ? most_cells : most_evaluations))
        throw InputError(
            "{}: with this the sweep has over {:g} cells or {:g} evaluations; shorten its axes",
            entry.place(), most_cells, most_evaluations);
    }
  }
  sweep.rank = sections.axes.size();
  for (const SweepEntry& entry : sections.derived)
    sweep.derived.push_back({.variable = claim(entry)});
  sweep.given.resize(sweep.variables.size());
  for (const auto& [variable, entry] : claims_) sweep.given[variable] = 1;
}

bool VariableBinder::has_value(std::size_t variable) const {
  for (const Axis& axis : sweep_.dimensions) {
    const auto column = index_of(axis.variables, variable);
    for (Index i = 0; column && i < axis.size(); ++i) {
      if (std::isnan(axis.value(i, *column))) return false;
    }
  }
  return claims_.contains(variable) || !std::isnan(sweep_.fixed[variable]);
}

void VariableBinder::refuse_unread_names(const std::vector<std::size_t>& read) const {
  if (sweep_.spec().takes_any_name) return;
  for (const auto& [variable, entry] : claims_) {
    if (sweep_.is_parameter(variable) || index_of(read, variable) || entry.has_cases()) continue;
    if (!sections_.was_read_by_replaced_formula(entry.name))
      refuse_unknown(entry.name, entry.place());
  }
}

void VariableBinder::refuse_unknown(const std::string& name, const std::string& place) const {
  throw InputError("{}{} is not a parameter of {}; {}", place,
                   place.ends_with("." + name) ? "" : ": " + name, sweep_.spec().name,
                   suggestion(name, names_of(sweep_.spec().parameters)));
}

void VariableBinder::refuse_own_value(const SweepEntry& entry, const std::string& fault) const {
  if (likely_meant(entry.name, names_of(sweep_.spec().parameters)))
    refuse_unknown(entry.name, entry.place());
  throw InputError(
      "{}: {} is not a parameter of {}, and a name of your own takes plain numbers: {}",
      entry.place(), entry.name, sweep_.spec().name, fault);
}

std::size_t VariableBinder::declare(const std::string& name, const std::string& place) {
  at(place, [&] { check_own_name(name); });
  if (sweep_.variables.size() > sweep_.bottleneck_variable() + most_own_names)
    throw InputError("{}: a sweep may have up to {} names of its own", place, most_own_names);
  // The sweep's own name hides a metric's.
  if (const auto metric = index_named(sweep_.spec().metrics, name)) {
    sweep_.variables[sweep_.first_metric() + *metric].name.insert(0, "metric_");
  }
  sweep_.variables.push_back({{.name = name, .meaning = "Defined by the sweep"}});
  sweep_.fixed.push_back(no_value);
  return sweep_.variables.size() - 1;
}

std::size_t VariableBinder::claim(const SweepEntry& entry) {
  const auto known = index_named(sweep_.variables, entry.name);
  const std::size_t variable =
      known && !sweep_.is_result(*known) ? *known : declare(entry.name, entry.place());
  if (!known && sweep_.spec().takes_any_name && entry.section != "derived")
    sweep_.variables[variable].kind = kind_of(entry);
  if (const auto [earlier, is_new] = claims_.emplace(variable, entry); !is_new) {
    throw InputError("{} is also set at {}; keep one", entry.place(), earlier->second.place());
  }
  return variable;
}

double VariableBinder::parse(std::size_t variable, const std::string& text,
                             const std::filesystem::path& folder) {
  if (Variable& own = sweep_.variables[variable]; !sweep_.is_parameter(variable)) {
    if (own.kind != Kind::choice) {
      const double value = parse_value(own, text);
      if (sweep_.spec().takes_any_name && text.find_first_of(".eE") == std::string::npos &&
          parse_number(text).value_or(value) != value)
        throw InputError("{} has over 12 digits; quote it, to send it as text", text);
      return value;
    }
    if (!index_of(own.choices, text)) own.choices.push_back(text);
    return static_cast<double>(index_of(own.choices, text).value_or(0));
  }
  const double value = sweep_.settings.parse(variable, text, folder);
  const std::vector<std::string>& loaded = sweep_.settings.parameters()[variable].choices;
  std::vector<std::string>& choices = sweep_.variables[variable].choices;
  if (loaded.size() > choices.size()) choices.push_back(loaded.back());
  return value;
}

double VariableBinder::parse(std::size_t variable, const SweepEntry& entry) {
  if (!entry.node->is_value()) {
    throw InputError("{} must be one value; a list or a range belongs in [axes]", entry.place());
  }
  const std::string text = scalar_text(*entry.node, entry.name);
  if (!sweep_.is_parameter(variable) && !sweep_.spec().takes_any_name && !parse_number(text))
    refuse_own_value(entry, text + " is not one");
  return at(place_of(*entry.node), [&] { return parse(variable, text, entry.folder); });
}

Axis VariableBinder::plain_axis(const SweepEntry& entry) {
  const std::size_t variable = claim(entry);
  const auto parse_one = [&](const std::string& text) {
    return parse(variable, text, entry.folder);
  };
  try {
    return {.name = entry.name,
            .variables = {variable},
            .values = axis_values(*entry.node, sweep_.variables[variable], parse_one)};
  } catch (const InputError& error) {
    if (!sweep_.is_parameter(variable) && !sweep_.spec().takes_any_name)
      refuse_own_value(entry, error.what());
    throw InputError("{}: {}", entry.place(), error.what());
  }
}

Axis VariableBinder::axis_of_cases(const SweepEntry& entry) {
  const Parameter names = case_names(entry);
  Axis axis{.name = entry.name, .values = chosen_cases(entry, names)};
  std::vector<const toml::node*> cases(axis.values.size());
  std::ranges::transform(axis.values, cases.begin(), [&](double i) {
    return entry.node->as_array()->get(static_cast<std::size_t>(i));
  });
  const bool sets_its_namesake =
      std::ranges::all_of(cases, [&](auto* one) { return one->as_table()->contains(entry.name); });
  const bool is_parameter = index_named(sweep_.spec().parameters, entry.name).has_value();
  if (is_parameter && !sets_its_namesake) {
    throw InputError("{} is named after a parameter that its cases do not all set; rename it",
                     entry.place());
  }
  const std::size_t own = is_parameter ? declare(entry.name, entry.place()) : claim(entry);
  sweep_.variables[own].kind = Kind::choice;
  sweep_.variables[own].choices = names.choices;
  axis.variables = {own};
  axis.given.assign(cases.size(), 1);
  std::vector<std::string> keys_seen = {"name"};
  for (const toml::node* one : cases) {
    for (const TomlEntry& key : entries_of(*one, "a case")) {
      const bool is_pinned = key.name != entry.name && sections_.is_overridden(key.name);
      if (index_of(keys_seen, key.name) || is_pinned) continue;
      keys_seen.push_back(key.name);
      add_case_column(axis, entry, cases, key);
    }
  }
  return axis;
}

/// A case that leaves out a key which others have takes the fixed value, or the default.
void VariableBinder::add_case_column(Axis& axis, const SweepEntry& entry,
                                     const std::vector<const toml::node*>& cases,
                                     const TomlEntry& key) {
  SweepEntry cell{.name = key.name,
                  .node = key.node,
                  .section = entry.section + "." + entry.name,
                  .folder = entry.folder};
  const bool some_leave_it_out =
      !std::ranges::all_of(cases, [&](auto* one) { return one->as_table()->contains(key.name); });
  if (some_leave_it_out) {
    std::erase_if(claims_, [&](const auto& claim) {
      return claim.second.name == key.name && claim.second.section == "fixed";
    });
  }
  const std::size_t variable = claim(cell);

  Axis wider{.name = axis.name, .variables = axis.variables};
  wider.variables.push_back(variable);
  const std::size_t width = axis.variables.size();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    std::copy_n(&axis.values[i * width], width, std::back_inserter(wider.values));
    std::copy_n(&axis.given[i * width], width, std::back_inserter(wider.given));
    cell.node = cases[i]->as_table()->get(key.name);
    wider.values.push_back(cell.node != nullptr ? parse(variable, cell) : sweep_.fixed[variable]);
    wider.given.push_back(cell.node != nullptr || index_named(sections_.fixed, key.name) ? 1 : 0);
  }
  axis = std::move(wider);
}

}  // namespace isopleth
