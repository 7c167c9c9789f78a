#include "analysis/atlas/details.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>

#include "analysis/atlas/fleet.hpp"
#include "analysis/staleness.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

std::vector<std::size_t> detail_metrics(const ModelSpec& spec) {
  std::set<std::size_t> found;
  for (const std::size_t i : spec.usual_metrics()) {
    const Metric& metric = spec.metrics[i];
    const std::string& whole = metric.part_of.empty() ? metric.interval_of : metric.part_of;
    if (whole.empty()) continue;
    const std::size_t of = spec.metric_index(whole);
    if (!metric.part_of.empty() || spec.metrics[of].purpose != Purpose::none ||
        spec.metrics[of].headline)
      found.insert({i, of});
  }
  for (const char* name : {"gpus", "idle_gpus"}) {
    if (const auto index = index_named(spec.metrics, name)) found.insert(*index);
  }
  std::erase_if(found, [&](std::size_t i) { return spec.metrics[i].expensive; });
  return {found.begin(), found.end()};
}

class PlanReplay {
 public:
  PlanReplay(const Sweep& sweep, const CubeLayout& layout, Details& details)
      : sweep_(sweep),
        layout_(layout),
        details_(details),
        wanted_(detail_metrics(sweep.spec())),
        frame_(sweep),
        evaluator_(sweep.settings.model().evaluator(
            {.fidelity = sweep.options.fidelity, .seed = sweep.options.seed, .wanted = wanted_})),
        last_took_(sweep.settings.model().typical_seconds(sweep.options.fidelity)) {
    for (const std::size_t i : wanted_) details.metrics.push_back(sweep.spec().metrics[i]);
    std::ranges::copy(sweep.spec().part_facts, std::back_inserter(details.metrics));
    details.columns.resize(details.metrics.size());
  }

  /// A plan that is expected to pass the time is not begun.
  void add(const Scan& scan, const std::vector<Index>& cells, Seconds most) {
    Seconds spent = 0;
    auto cell = cells.begin();
    if (wanted_.empty() || last_took_ > most) return;
    scan.for_each_row_at(cells, [&](const Row& row) {
      const Index own = *cell++;
      if (spent + last_took_ > most || !done_.insert(own).second) return;
      const auto start = std::chrono::steady_clock::now();
      add(own, point_of(sweep_, layout_, row, frame_));
      last_took_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      spent += last_took_;
    });
  }

 private:
  static constexpr std::size_t most_days = 200;

  void add(Index cell, const PointValues& values) {
    Outcome outcome{.metrics = std::vector(sweep_.spec().metrics.size(), no_value)};
    evaluator_->evaluate(values.point(), 0, outcome);
    details_.cells.push_back(cell);
    auto column = details_.columns.begin();
    for (const std::size_t i : wanted_) (column++)->push_back(outcome.metrics[i]);
    const bool has_day =
        changes_over_time(layout_, sweep_.spec()) && details_.days.size() < most_days;
    if (sweep_.spec().part_facts.empty() && !has_day) return;

    const Findings findings = evaluator_->findings(values.point(), outcome);
    for (const Metric& part : sweep_.spec().part_facts) {
      const auto fact = index_named(findings.facts, part.name);
      (column++)->push_back(fact ? std::get<double>(findings.facts[*fact].value) : no_value);
    }
    if (has_day) details_.days[cell] = {findings.periods, circumstances_in(values)};
  }

  [[nodiscard]] std::map<std::string, double> circumstances_in(const PointValues& values) const {
    std::map<std::string, double> given;
    for (std::size_t i = 0; i < sweep_.spec().parameters.size(); ++i) {
      const Parameter& parameter = sweep_.spec().parameters[i];
      if (parameter.is_circumstance && parameter.is_number() && !std::isnan(values.values[i]))
        given[parameter.name] = values.values[i];
    }
    return given;
  }

  const Sweep& sweep_;
  const CubeLayout& layout_;
  Details& details_;
  std::vector<std::size_t> wanted_;
  Frame frame_;
  std::unique_ptr<Evaluator> evaluator_;
  std::set<Index> done_;
  Seconds last_took_;
};

}  // namespace

Details find_details(const Scan& scan, const Catalog& catalog,
                     const std::vector<Index>& recommended, const std::vector<Index>& others) {
  constexpr Seconds for_the_recommended = 30;
  constexpr Seconds for_the_others = 1;
  const CubeLayout& layout = scan.cube().layout();
  Details details;
  if (!layout.provenance.eval_arguments.contains("")) return details;
  try {
    const Sweep sweep = unchanged_sweep(layout.provenance, catalog);
    if (sweep.pays()) return details;
    PlanReplay replay(sweep, layout, details);
    replay.add(scan, recommended, for_the_recommended);
    replay.add(scan, others, for_the_others);
  } catch (const InputError& error) {
    return {.obstacle = error.what()};
  }
  return details;
}

}  // namespace isopleth
