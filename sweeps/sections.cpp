#include "sweeps/sections.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

std::vector<SweepEntry> read_section(const toml::table& file, const std::string& section,
                                     const std::filesystem::path& folder) {
  std::vector<SweepEntry> entries;
  if (const toml::node* table = file.at_path(section).node()) {
    for (const auto& [name, node] : entries_of(*table, section)) {
      entries.push_back({.name = name, .node = node, .section = section, .folder = folder});
    }
  }
  return entries;
}

}  // namespace

std::string SweepEntry::place() const {
  const std::string where = place_of(*node);
  return where.starts_with("--") ? where : fmt::format("{}: {}.{}", where, section, name);
}

bool SweepEntry::has_cases() const { return node->is_array_of_tables(); }

Sections::Sections(const toml::table& file, const std::filesystem::path& folder)
    : fixed(read_section(file, "fixed", folder)),
      axes(read_section(file, "axes", folder)),
      over(read_section(file, "optimize.over", folder)),
      derived(read_section(file, "derived", folder)) {}

void Sections::set(const std::string& assignment) {
  const Assignment given = at("--set", [&] { return parse_assignment(assignment); });
  const bool is_several = given.value.starts_with('[') || given.value.starts_with('{');
  const std::string line = "value = " + (is_several ? given.value : toml_string(given.value));
  const toml::node* node =
      parsed_overrides_.emplace_back(parse_toml({.origin = "--set " + assignment, .bytes = line}))
          .get("value");
  overridden_.push_back(given.name);

  for (std::vector<SweepEntry>* section : {&axes, &over}) {
    const auto index = index_named(*section, given.name);
    if (!index) continue;
    SweepEntry& entry = (*section)[*index];
    if (entry.has_cases() && !node->is_array_of_tables()) {
      entry.only_cases = node;
    } else {
      entry = {.name = given.name, .node = node, .section = entry.section};
    }
    return;
  }
  if (const auto index = index_named(derived, given.name)) {
    replaced_formulas_ += derived[*index].node->value_or(std::string()) + " ";
  }
  for (std::vector<SweepEntry>* section : {&fixed, &derived}) {
    std::erase_if(*section, [&](const SweepEntry& entry) { return entry.name == given.name; });
  }
  (is_several ? axes : fixed)
      .push_back({.name = given.name, .node = node, .section = is_several ? "axes" : "fixed"});
}

bool Sections::is_overridden(const std::string& name) const {
  return index_of(overridden_, name).has_value();
}

bool Sections::was_read_by_replaced_formula(const std::string& name) const {
  return index_of(split(replaced_formulas_, " +-*/%^<>=!&|(),?:"), name).has_value();
}

}  // namespace isopleth
