#include "analysis/atlas/fleet.hpp"

#include <array>

#include "analysis/circumstances.hpp"
#include "analysis/cube_model.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// Whether the sweep fixes the parameter, and does not turn it off, or varies it.
bool is_in_use(const CubeLayout& layout, const std::string& name) {
  const Provenance::Texts& fixed = layout.provenance.resolved;
  return (fixed.contains(name) && fixed.at(name) != "false") || index_named(layout.axes, name) ||
         index_named(layout.variables, name) || index_named(layout.variables, "best_" + name);
}

bool is_load_given(const Scan& scan, const Catalog& catalog) {
  const CubeLayout& layout = scan.cube().layout();
  if (is_in_use(layout, "concurrency") ||
      !(is_in_use(layout, "request_rate") || is_in_use(layout, "trace")))
    return false;
  const std::vector<std::size_t> circumstances = circumstance_axes(scan, catalog);
  const auto is_choice = [&](std::size_t axis) {
    return scan.region().extent[axis] > 1 && !index_of(circumstances, axis);
  };
  const auto follows_a_choice = [&](const std::string& name) {
    const auto derived = index_named(layout.variables, name);
    return index_named(layout.variables, "best_" + name) ||
           (derived && std::ranges::any_of(layout.variables[*derived].axes, is_choice));
  };
  return std::ranges::none_of(std::array{"request_rate", "rate_scale", "trace_copies"},
                              follows_a_choice);
}

}  // namespace

bool changes_over_time(const CubeLayout& layout, const ModelSpec& spec) {
  return std::ranges::any_of(spec.changes_over_time,
                             [&](const std::string& name) { return is_in_use(layout, name); });
}

std::optional<Goal> bill_of(const Scan& scan, const Catalog& catalog) {
  const CubeLayout& layout = scan.cube().layout();
  if (!is_load_given(scan, catalog)) return std::nullopt;
  if (index_named(layout.variables, "cost_per_month_usd")) return Goal{"cost_per_month_usd"};
  if (index_named(layout.variables, "cost_per_day_usd") &&
      changes_over_time(layout, spec_of(layout.provenance, catalog)))
    return Goal{"cost_per_day_usd"};
  return std::nullopt;
}

}  // namespace isopleth
