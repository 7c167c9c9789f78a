#include "analysis/atlas/fleet.hpp"

#include <array>

#include "models/core/text.hpp"

namespace isopleth {
namespace {

constexpr std::array bills = {"cost_per_month_usd", "cost_per_day_usd"};
constexpr std::array other_totals = {"gpu_hours", "worst_hour_attainment"};

bool has_numbers(Scan& scan, const std::string& metric) {
  if (!index_named(scan.variables(), metric)) return false;
  double bound = unbounded;
  scan.for_each_cell_within(scan.need(metric), 1, bound,
                            [&](const Box& /*box*/, Index /*offset*/) { bound = -unbounded; });
  return bound < 0;
}

}  // namespace

bool holds_fleets(Scan& scan) {
  const auto is_stored = [&](const char* metric) { return has_numbers(scan, metric); };
  return std::ranges::any_of(bills, is_stored) || std::ranges::any_of(other_totals, is_stored);
}

std::optional<Goal> bill_of(Scan& scan) {
  // Where the clients vary with the plan, the least bill is that of serving the fewest.
  if (index_named(scan.variables(), "concurrency") ||
      index_named(scan.variables(), "best_concurrency"))
    return std::nullopt;
  for (const char* bill : bills) {
    if (has_numbers(scan, bill)) return Goal{bill};
  }
  return std::nullopt;
}

}  // namespace isopleth
