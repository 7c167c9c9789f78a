#include "analysis/circumstances.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cube_model.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// Whether a member of cases, or a derived value, is set by the axis.
bool moves_with(const Scan& scan, std::size_t variable, std::size_t axis) {
  const CubeLayout& layout = scan.cube().layout();
  const CubeVariable& input = layout.variables[variable];
  if (input.role != Role::input || !index_of(input.axes, axis)) return false;
  // What is derived from a searched value is stored over every axis, whichever it reads.
  if (input.axes.size() > 1 && input.axes.size() == scan.rank() &&
      std::ranges::count(layout.variables, Role::best, &CubeVariable::role) > 0)
    return false;
  Box line{scan.region().origin, Shape(scan.rank(), 1)};
  line.extent[axis] = scan.region().extent[axis];
  std::vector<double> values;
  scan.cube().read(variable, line, values);
  return std::ranges::any_of(values, [&](double value) {
    return std::isnan(value) ? !std::isnan(values.front()) : value != values.front();
  });
}

bool is_circumstance(const Scan& scan, std::size_t axis, const ModelSpec& spec) {
  const CubeLayout& layout = scan.cube().layout();
  if (const auto own = index_named(spec.parameters, layout.axes[axis].name))
    return spec.parameters[*own].is_circumstance;
  bool moves_a_price = false;
  bool moves_a_choice = false;
  for (std::size_t variable = 0; variable < layout.variables.size(); ++variable) {
    const auto index = index_named(spec.parameters, layout.variables[variable].name);
    if (!index || !moves_with(scan, variable, axis)) continue;
    const Parameter& moved = spec.parameters[*index];
    if (moved.is_circumstance && !moved.unit.starts_with("USD")) return true;
    (moved.is_circumstance ? moves_a_price : moves_a_choice) = true;
  }
  return moves_a_price && !moves_a_choice;
}

}  // namespace

std::vector<std::size_t> circumstance_axes(const Scan& scan, const Catalog& catalog) {
  const ModelSpec spec = spec_of(scan.cube().layout().provenance, catalog);
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < scan.rank(); ++axis) {
    if (scan.region().extent[axis] > 1 && is_circumstance(scan, axis, spec)) axes.push_back(axis);
  }
  return axes;
}

std::vector<std::string> circumstances_chosen_among(const Scan& scan, const BestQuestion& question,
                                                    const Catalog& catalog) {
  const CubeLayout& layout = scan.cube().layout();
  std::vector<std::string> formulas = question.where;
  for (const Goal& goal : question.goals()) formulas.push_back(goal.formula);
  std::vector<std::string> named = question.per;
  for (const std::string& formula : formulas)
    std::ranges::copy(scan.names_in(formula), std::back_inserter(named));
  // The worst error of a validation is no plan to run.
  for (const CubeVariable& variable : layout.variables) {
    if (variable.purpose == Purpose::error && index_of(named, variable.name)) return {};
  }
  std::vector<std::string> names;
  for (const std::size_t axis : circumstance_axes(scan, catalog)) {
    if (!index_of(named, layout.axes[axis].name)) names.push_back(layout.axes[axis].name);
  }
  return names;
}

}  // namespace isopleth
