#include "analysis/atlas/limits.hpp"

#include <algorithm>

#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth {
namespace {

LimitField field_for(const BuyerLimit& limit, const CubeLayout& layout) {
  const auto stored = [&](const std::string& name) { return index_named(layout.variables, name); };
  if (!limit.formula.empty()) {
    if (std::ranges::all_of(limit.metrics,
                            [&](const auto& name) { return stored(name).has_value(); }))
      return {limit.id, limit.label, limit.formula, limit.formula_unit};
    return {.id = limit.id, .label = limit.label, .missing = join(limit.metrics, " and ")};
  }
  for (const std::string& name : limit.metrics) {
    if (const auto index = stored(name))
      return {limit.id, limit.label, name, layout.variables[*index].unit};
  }
  return {.id = limit.id, .label = limit.label, .missing = limit.metrics.front()};
}

/// For a model that declares none.
std::vector<BuyerLimit> limits_by_purpose(const CubeLayout& layout) {
  std::vector<BuyerLimit> limits;
  if (const std::optional<Goal> time = goal_for(layout, Purpose::time))
    limits.push_back({"latency", "Time", {time->formula}});
  if (const std::optional<Goal> cost = goal_for(layout, Purpose::cost))
    limits.push_back({"budget", "Budget", {cost->formula}});
  return limits;
}

}  // namespace

std::vector<LimitField> limit_fields(const CubeLayout& layout, const ModelSpec& spec,
                                     const std::optional<Goal>& bill) {
  const std::optional<Goal> cost = bill ? bill : goal_for(layout, Purpose::cost);
  std::vector<LimitField> fields;
  for (BuyerLimit& limit :
       spec.limits.empty() ? limits_by_purpose(layout) : std::vector(spec.limits)) {
    if (cost && limit.id == "budget") limit.metrics = {cost->formula};
    fields.push_back(field_for(limit, layout));
  }
  return fields;
}

bool is_a_limit(const std::string& condition, const std::vector<LimitField>& fields) {
  const std::size_t sign = condition.find('<');
  if (sign == std::string::npos) return false;
  const std::string_view left = trim(std::string_view(condition).substr(0, sign));
  const std::string right = condition.substr(sign + (condition[sign + 1] == '=' ? 2 : 1));
  return parse_number(right) && std::ranges::count(fields, left, &LimitField::formula) > 0;
}

}  // namespace isopleth
