#include "analysis/atlas/day.hpp"

#include <chrono>
#include <cmath>

#include "analysis/staleness.hpp"
#include "models/core/error.hpp"

namespace isopleth {

DayReplay::DayReplay(const CubeLayout& layout, const Catalog& catalog) : layout_(layout) {
  try {
    sweep_.emplace(unchanged_sweep(layout.provenance, catalog));
    seconds_expected_ = sweep_->settings.model().typical_seconds(sweep_->options.fidelity);
  } catch (const InputError& error) {
    obstacle_ = error.what();
  }
}

Day DayReplay::of(const Row& plan) {
  if (!sweep_) return {.obstacle = obstacle_};
  if (seconds_spent_ + seconds_expected_ > most_seconds) {
    return {.obstacle = fmt::format("it would take over the {:g} s that a page may spend; add "
                                    "--periods FILE to the plan's eval command",
                                    most_seconds)};
  }
  const auto start = std::chrono::steady_clock::now();
  Day found = evaluate(*sweep_, plan);
  seconds_expected_ =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  seconds_spent_ += seconds_expected_;
  return found;
}

Day DayReplay::evaluate(const Sweep& sweep, const Row& plan) const {
  const ModelSpec& spec = sweep.spec();
  Frame frame(sweep);
  const PointValues& values = point_of(sweep, layout_, plan, frame);
  const std::unique_ptr<Evaluator> evaluator =
      sweep.settings.model().evaluator({.fidelity = sweep.options.fidelity,
                                        .seed = sweep.options.seed,
                                        .wanted = spec.usual_metrics()});
  Outcome outcome{.metrics = std::vector(spec.metrics.size(), no_value)};
  evaluator->evaluate(values.point(), 0, outcome);
  Day found{.periods = evaluator->findings(values.point(), outcome).periods};
  for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
    const Parameter& parameter = spec.parameters[i];
    if (parameter.is_circumstance && parameter.is_number() && !std::isnan(values.values[i]))
      found.given[parameter.name] = values.values[i];
  }
  return found;
}

}  // namespace isopleth
