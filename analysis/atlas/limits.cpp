#include "analysis/atlas/limits.hpp"

#include <algorithm>

#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth {
namespace {

/// By the first of the metrics that the cube stores.
LimitField limit_on(const CubeLayout& layout, const char* id, const char* label,
                    const std::vector<std::string>& metrics) {
  for (const std::string& name : metrics) {
    if (const auto index = index_named(layout.variables, name))
      return {id, label, name, layout.variables[*index].unit};
  }
  return {.id = id, .label = label, .missing = metrics.front()};
}

LimitField serving_power(const CubeLayout& layout) {
  LimitField power = limit_on(layout, "power", "Power of the GPUs", {"gpu_power_w"});
  if (power.formula.empty() || !index_named(layout.variables, "gpus"))
    return {.id = power.id, .label = power.label, .missing = "gpus and gpu_power_w"};
  return {power.id, power.label, "gpus * gpu_power_w / 1000", "kW"};
}

}  // namespace

std::vector<LimitField> limit_fields(const CubeLayout& layout, const std::optional<Goal>& bill) {
  const std::optional<Goal> cost = bill ? bill : goal_for(layout, Purpose::cost);
  const auto budget = [&](const char* usual) {
    return limit_on(layout, "budget", "Budget", {cost ? cost->formula : usual});
  };
  if (layout.provenance.model == "training")
    return {limit_on(layout, "deadline", "Deadline", {"wall_days"}), budget("cost_usd"),
            limit_on(layout, "power", "Power", {"power_mw"})};
  if (layout.provenance.model == "serving")
    return {
        limit_on(layout, "latency", "Latency of each token", {"tpot_p99_ms", "tpot_mean_ms"}),
        budget("cost_per_million_tokens_usd"),
        limit_on(layout, "first", "Latency of the first token", {"ttft_p99_ms", "ttft_mean_ms"}),
        serving_power(layout)};
  std::vector<LimitField> fields;
  if (const std::optional<Goal> time = goal_for(layout, Purpose::time))
    fields.push_back(limit_on(layout, "latency", "Time", {time->formula}));
  if (cost) fields.push_back(budget(""));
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
