#include "analysis/trust/referee.hpp"

#include "analysis/requirement.hpp"
#include "models/core/text.hpp"
#include "sweeps/requirement.hpp"

namespace isopleth {

Referee::Referee(const Cube& cube, const Sweep& sweep, const BestQuestion& question)
    : sweep_(sweep),
      scan_(cube, {}),
      frame_(sweep),
      score_(scan_, question.goal),
      last_score_(scan_, question.goals().back()),
      metrics_(sweep.judged_metrics()),
      row_(scan_.variables().size()) {
  row_[scan_.stored(CubeLayout::status)] = static_cast<double>(Status::ok);
  if (sweep.objective) objective_.emplace(sweep.objective->formula, frame_.values());
  for (const Formula& formula : sweep.require) require_.emplace_back(formula, frame_.values());
  for (const Formula& formula : sweep.where) {
    const auto is_result = [&](std::size_t variable) { return sweep.is_result(variable); };
    where_.push_back({{formula, frame_.values()}, std::ranges::any_of(formula.reads, is_result)});
  }
  for (const Goal& goal : question.goals()) bind(goal.formula);
  for (const std::string& formula :
       Conditions(scan_, question.goals(), question.where, question.includes_misses).all())
    conditions_.push_back({scan_.compile(formula), bind(formula)});
  if (const auto required = requirement_metrics(sweep.spec()); required.size() > 1)
    metrics_.push_back(attainment_.emplace(required[1]));
  std::ranges::sort(metrics_);
  metrics_.erase(std::ranges::unique(metrics_).begin(), metrics_.end());
}

bool Referee::bind(const std::string& formula) {
  bool reads_results = false;
  for (std::string name : scan_.names_in(formula)) {
    const auto in_scan = index_named(scan_.variables(), name);
    if (!in_scan || *in_scan <= scan_.stored(CubeLayout::reason)) continue;
    const CubeVariable& stored = scan_.cube().layout().variables[*in_scan - scan_.rank()];
    if (stored.role == Role::best) name.erase(0, name.find('_') + 1);
    const auto in_sweep = index_named(sweep_.variables, name);
    can_judge_ = can_judge_ && in_sweep;
    if (!in_sweep) continue;
    columns_.push_back({*in_scan, *in_sweep, stored.kind == Kind::choice ? 1.0 : 0.0});
    if (!sweep_.is_result(*in_sweep)) continue;
    reads_results = true;
    if (*in_sweep != sweep_.bottleneck_variable())
      metrics_.push_back(*in_sweep - sweep_.first_metric());
  }
  return reads_results;
}

const PointValues* Referee::point_at(const Position& place) {
  for (std::size_t i = 0; i < place.size(); ++i) frame_.set(sweep_.dimensions[i], place[i]);
  const bool is_allowed = frame_.derive_all() && std::ranges::all_of(require_, &Expression::holds);
  return is_allowed ? &frame_.point_values() : nullptr;
}

bool Referee::meets(const std::vector<Condition>& conditions, Verdict& verdict) const {
  // For a condition without two sides, such as the model's requirement.
  constexpr double just_missed = 0.05;
  constexpr double wholly_missed = 0.3;
  bool meets_all = true;
  for (const auto& [expression, reads_results] : conditions) {
    if (expression.holds()) continue;
    meets_all = false;
    if (!reads_results) {
      verdict.miss = unbounded;
    } else if (const Shortfall sides = expression.sides(); sides.known()) {
      verdict.miss += sides.distance();
    } else {
      const std::vector<double>& values = frame_.point_values().values;
      const double attained = attainment_ ? values[sweep_.first_metric() + *attainment_] : 0;
      verdict.miss += std::lerp(wholly_missed, just_missed, std::fmax(attained, 0));
    }
  }
  return meets_all;
}

Verdict Referee::judge(const Position& place, const PointValues& point, const Outcome& outcome) {
  const std::span<double> values = frame_.values();
  std::ranges::copy(point.values, values.begin());
  for (const std::size_t metric : metrics_)
    values[sweep_.first_metric() + metric] = static_cast<float>(outcome.metrics[metric]);
  values[sweep_.bottleneck_variable()] = static_cast<double>(outcome.bottleneck);
  for (std::size_t axis = 0; axis < scan_.rank(); ++axis)
    row_[axis] = scan_.cube().layout().axes[axis].values[place[axis]];
  for (const Column& column : columns_)
    row_[column.in_scan] = values[column.in_sweep] + column.offset;
  scan_.assume(row_);

  Verdict verdict{.score = score_(), .last_score = last_score_()};
  if (!outcome.feasible)
    verdict.miss = outcome.shortfall.known() ? outcome.shortfall.distance() : unbounded;
  if (objective_)
    verdict.objective =
        static_cast<float>((sweep_.objective->maximize ? -1 : 1) * objective_->value());
  verdict.is_eligible =
      meets(where_, verdict) && outcome.feasible && !std::isnan(verdict.objective);
  verdict.qualifies =
      meets(conditions_, verdict) && verdict.is_eligible && !std::isnan(verdict.score);
  return verdict;
}

}  // namespace isopleth
