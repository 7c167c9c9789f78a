#include "models/training/results/power_metrics.hpp"

#include <algorithm>

namespace isopleth::training {
namespace {

struct PowerDraw {
  double total_w = 0;
  double largest_island_w = 0;
};

PowerDraw power_draw(const PowerParameters& in, const Point& point, const Fleet& fleet) {
  PowerDraw draw;
  for (const IslandPlan& plan : fleet.plans()) {
    const PowerSettings power = in.read(point, *plan.setup.gpu);
    if (power.gpu_w == 0) return {no_value, no_value};
    const double island_w =
        real(plan.layout.fabric.gpus) * power.gpu_w * power.server_factor * power.pue;
    draw.total_w += real(plan.islands) * island_w;
    draw.largest_island_w = std::max(draw.largest_island_w, island_w);
  }
  return draw;
}

}  // namespace

double total_power_w(const Declarations& declared, const Point& point, const Fleet& fleet) {
  return power_draw(declared.in.power, point, fleet).total_w;
}

void report_power(const Declarations& declared, const Point& point, const Fleet& fleet,
                  Seconds wall_clock, Outcome& outcome) {
  constexpr double megawatt = 1e6;
  const PowerDraw draw = power_draw(declared.in.power, point, fleet);
  const Outputs& out = declared.out;
  outcome[out.power_mw] = draw.total_w / megawatt;
  outcome[out.island_power_mw] = draw.largest_island_w / megawatt;
  outcome[out.energy_mwh] = draw.total_w * wall_clock / (megawatt * hour);
}

}  // namespace isopleth::training
