#include "sweeps/walk.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <span>
#include <tuple>

#include "models/core/overflow.hpp"

namespace isopleth {
namespace {

constexpr std::size_t unblocked = std::numeric_limits<std::size_t>::max();
constexpr int no_stage = std::numeric_limits<int>::max();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr std::size_t longest_message = 2000;
constexpr float no_bound = -std::numeric_limits<float>::infinity();

constexpr std::uint32_t failure_tier = 0;
constexpr std::uint32_t answer_tier = 1;
constexpr std::uint32_t miss_tier(std::size_t reason) {
  return 1024 - static_cast<std::uint32_t>(reason);
}

}  // namespace

Walk::Walk(const Sweep& sweep, const EvaluatorOptions& options)
    : sweep_(sweep),
      reasons_(sweep.reasons()),
      dependencies_(sweep.dependencies()),
      frame_(sweep),
      judged_metrics_(sweep.judged_metrics()),
      first_metric_(sweep.first_metric()),
      bottleneck_variable_(sweep.bottleneck_variable()),
      has_bottlenecks_(!sweep.spec().bottlenecks.empty()),
      evaluator_(sweep.settings.model().evaluator(options)),
      outcome_{.metrics = std::vector(sweep.spec().metrics.size(), no_value)} {
  for (const Formula& condition : sweep.require) require_.emplace_back(condition, frame_.values());
  for (const Formula& condition : sweep.where) where_.emplace_back(condition, frame_.values());
  if (sweep.objective) {
    objective_.emplace(sweep.objective->formula, frame_.values());
    objective_sign_ = sweep.objective->maximize ? -1 : 1;
    const auto reads_bottleneck = [&](const Formula& formula) {
      return std::ranges::count(formula.reads, bottleneck_variable_) > 0;
    };
    if (!reads_bottleneck(sweep.objective->formula) &&
        std::ranges::none_of(sweep.where, reads_bottleneck))
      evaluator_->judged_by(judged_metrics_);
    if (const std::optional<std::size_t> goal = lone_variable(sweep.objective->formula);
        goal && sweep.is_result(*goal) && *goal != bottleneck_variable_)
      bound_ = evaluator_->bound_on({*goal - first_metric_}, sweep.objective->maximize);
  } else {
    columns_ = evaluator_->columns();
  }
  if (bound_ == nullptr) return;
  frame_.derive_all();
  bounded_.set();
  for (std::size_t parameter = 0; sweep.is_parameter(parameter); ++parameter) {
    if (dependencies_[parameter].any() && !bound_->let_vary(parameter))
      bounded_ &= ~dependencies_[parameter];
  }
}

const TileValues& Walk::evaluate(const Box& cells, const Shape& tile, const Box& candidates,
                                 const Selection* selection) {
  reset(volume(tile));
  if (selection == nullptr) {
    walk(cells, tile, candidates, 0);
  } else {
    const Box whole_tile{cells.origin, tile};
    for (const Index cell : selection->cells) {
      if (selection->on_cell) selection->on_cell(cell);
      walk({whole_tile.position(cell), Shape(tile.size(), 1)}, tile, candidates, cell);
    }
    for (const Failure& failure : selection->failed)
      record_failure({.cell = failure.cell}, failure.message);
  }
  summarise(cells, tile);
  return values_;
}

void Walk::walk(const Box& cells, const Shape& tile, const Box& candidates, Index first_offset) {
  const Rules constant_rules = nest_loops(cells, tile, candidates);
  place_bound();
  lay_out_rows();
  first_changed_stage_ = 0;
  const Place start{.cell = first_offset, .blocked = apply(constant_rules, unblocked)};
  if (loops_.empty()) {
    visit(start);
  } else if (rows_.first_level == 0) {
    visit_rows(start);
  } else {
    descend(0, start);
  }
}

void Walk::reset(Index size) {
  for (auto* codes : {&values_.status, &values_.reason, &values_.bottleneck})
    codes->assign(size, 0);
  values_.metrics.resize(sweep_.stored.size());
  for (std::vector<float>& column : values_.metrics) column.assign(size, not_a_number);
  values_.standings.assign(objective_ ? size : 0, {});
  shortfalls_.assign(objective_ ? size : 0, {});
  values_.nearest.assign(reasons_.all.size(), {});
  values_.failures.clear();
  values_.evaluated = 0;
  messages_.clear();
}

/// Returns the formulas that no loop changes.
Walk::Rules Walk::nest_loops(const Box& cells, const Shape& tile, const Box& candidates) {
  const Shape cell_strides = strides(tile);
  const Shape candidate_strides = strides(sweep_.candidate_shape());
  loops_.clear();
  for (std::size_t i = 0; i < cell_strides.size(); ++i) {
    loops_.push_back({i, cells.origin[i], cells.extent[i], cell_strides[i], 0});
  }
  for (std::size_t i = 0; i < candidate_strides.size(); ++i) {
    loops_.push_back(
        {sweep_.rank + i, candidates.origin[i], candidates.extent[i], 0, candidate_strides[i]});
  }
  std::ranges::stable_sort(loops_, {}, [&](const Loop& loop) {
    return std::tuple(loop.count > 1, sweep_.dimensions[loop.dimension].stage, fits_a_column(loop));
  });
  Index cells_within = 1;
  for (Loop& loop : std::views::reverse(loops_)) {
    loop.cells_within = cells_within;
    if (loop.cell_stride != 0) cells_within *= loop.count;
  }

  Rules constant;
  const auto rules_for = [&](const Formula& formula) -> Rules& {
    const Dimensions reads = dependencies_of(formula, dependencies_);
    const auto innermost = std::find_if(loops_.rbegin(), loops_.rend(),
                                        [&](const Loop& loop) { return reads[loop.dimension]; });
    return innermost == loops_.rend() ? constant : innermost->rules;
  };
  for (std::size_t i = 0; i < sweep_.derived.size(); ++i)
    rules_for(sweep_.derived[i].formula).derived.push_back(i);
  for (std::size_t i = 0; i < sweep_.require.size(); ++i)
    rules_for(sweep_.require[i]).require.push_back(i);
  return constant;
}

/// The bound is found as far out as it holds, so that it rules out as many as it can at once.
void Walk::place_bound() {
  if (bound_ == nullptr) return;
  bound_level_ = 0;
  for (std::size_t level = 0; level < loops_.size(); ++level) {
    if (!bounded_[loops_[level].dimension]) bound_level_ = level;
  }
}

/// The least code wins, so that the reason does not depend on the order of the loops.
std::size_t Walk::apply(const Rules& rules, std::size_t blocked) {
  for (const std::size_t rule : rules.derived) {
    if (!frame_.derive(rule)) blocked = std::min(blocked, reasons_.first_derived + rule);
  }
  for (const std::size_t rule : rules.require) {
    if (!require_[rule].holds()) blocked = std::min(blocked, reasons_.first_require + rule);
  }
  return blocked;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each dimension.
void Walk::descend(std::size_t level, Place outer) {
  const Loop& loop = loops_[level];
  const Axis& axis = sweep_.dimensions[loop.dimension];
  const bool is_innermost = level + 1 == loops_.size();
  const bool has_rules = !loop.rules.derived.empty() || !loop.rules.require.empty();
  const bool finds_bound = level == bound_level_;
  const bool may_skip = objective_ && loop.cells_within == 1;
  for (Index i = 0; i < loop.count && !stop_.stop_requested(); ++i) {
    frame_.set(axis, loop.first + i);
    first_changed_stage_ = std::min(first_changed_stage_, axis.stage);
    Place place{.cell = outer.cell + i * loop.cell_stride,
                .candidate = outer.candidate + (loop.first + i) * loop.candidate_stride,
                .blocked = has_rules ? apply(loop.rules, outer.blocked) : outer.blocked,
                .least_score = outer.least_score};
    if (finds_bound && place.blocked == unblocked) place.least_score = least_score();
    if (may_skip && is_outranked(place)) continue;
    if (is_innermost) {
      visit(place);
    } else if (level + 1 == rows_.first_level) {
      visit_rows(place);
    } else {
      descend(level + 1, place);
    }
  }
}

/// Whether the cell already has a candidate that beats all those within, by a formula that rules
/// them out or by the bound. None of them comes before `place` in file order.
inline bool Walk::is_outranked(const Place& place) const {
  const Standing& leader = values_.standings[place.cell];
  if (place.blocked != unblocked) return leader.tier < miss_tier(place.blocked);
  return place.least_score > no_bound && leader < Standing{.tier = answer_tier,
                                                           .score = place.least_score,
                                                           .candidate = place.candidate};
}

/// Rounding to float32 keeps the order, so the bound holds for scores as they are compared.
float Walk::least_score() {
  try {
    const double best = bound_->at(frame_.point_values().point(), first_changed_stage_);
    first_changed_stage_ = no_stage;
    return std::isnan(best) ? no_bound : static_cast<float>(objective_sign_ * best);
  } catch (...) {
    first_changed_stage_ = 0;  // The candidates will meet the same error, and record it.
    return no_bound;
  }
}

void Walk::visit(const Place& place) {
  if (place.blocked != unblocked) {
    record_miss(place, place.blocked, {});
    return;
  }
  try {
    ++values_.evaluated;
    outcome_.feasible = true;
    evaluator_->evaluate(frame_.point_values().point(), first_changed_stage_, outcome_);
    first_changed_stage_ = no_stage;
  } catch (const std::exception& error) {
    record_failure(place, error.what());
    return;
  } catch (...) {
    record_failure(place, "the model threw something that is not a std::exception");
    return;
  }
  if (!outcome_.feasible) {
    record_miss(place, reasons_.first_model + outcome_.reason, outcome_.shortfall);
  } else if (objective_) {
    judge(place);
  } else {
    record_answer(place, 0);
  }
}

/// Metrics are judged as float32, as a cube would store them, so that searching inside a cell and
/// asking a full cube give the same winner.
void Walk::judge(const Place& place) {
  const std::span<double> values = frame_.values();
  for (const std::size_t metric : judged_metrics_) {
    if (overflows(outcome_.metrics[metric])) [[unlikely]]
      return record_overflow(place, metric);
    values[first_metric_ + metric] = static_cast<float>(outcome_.metrics[metric]);
  }
  values[bottleneck_variable_] = static_cast<double>(outcome_.bottleneck);
  for (std::size_t i = 0; i < where_.size(); ++i) {
    if (where_[i].holds()) continue;
    const std::size_t reason = reasons_.first_where + i;
    if (miss_tier(reason) <= values_.standings[place.cell].tier)
      record_miss(place, reason, where_[i].sides());
    return;
  }
  const auto score = static_cast<float>(objective_sign_ * objective_->value());
  if (!(score > -unbounded)) {
    record_failure(place, "the objective is not a finite number");
  } else {
    record_answer(place, score);
  }
}

bool Walk::prevails(const Place& place, std::uint32_t tier, float score) {
  if (!objective_) return true;
  const Standing standing{.tier = tier, .score = score, .candidate = place.candidate};
  if (!(standing < values_.standings[place.cell])) return false;
  values_.standings[place.cell] = standing;
  return true;
}

void Walk::record_answer(const Place& place, float score) {
  if (!prevails(place, answer_tier, score)) return;
  if (objective_) evaluator_->complete(frame_.point_values().point(), outcome_);
  mark(place.cell, Status::ok, 0, has_bottlenecks_ ? outcome_.bottleneck + 1 : 0);
  for (std::size_t column = 0; column < values_.metrics.size(); ++column) {
    const double value = outcome_.metrics[sweep_.stored[column]];
    // The candidate keeps its standing, so that a better one replaces it in any order.
    if (overflows(value)) [[unlikely]]
      return mark_failed(place.cell,
                         describe_overflow(sweep_.spec().metrics[sweep_.stored[column]]));
    values_.metrics[column][place.cell] = static_cast<float>(value);
  }
}

void Walk::record_overflow(const Place& place, std::size_t metric) {
  record_failure(place, describe_overflow(sweep_.spec().metrics[metric]));
}

void Walk::record_miss(const Place& place, std::size_t reason, const Shortfall& shortfall) {
  const double distance = shortfall.known() ? shortfall.distance() : unbounded;
  if (!prevails(place, miss_tier(reason), static_cast<float>(distance))) return;
  mark(place.cell, Status::infeasible, reason, 0);
  if (objective_) {
    shortfalls_[place.cell] = shortfall;
  } else {
    values_.nearest[reason].keep_nearer(shortfall);
  }
}

void Walk::record_failure(const Place& place, const std::string& message) {
  first_changed_stage_ = 0;  // The evaluator may have stopped halfway through a stage.
  if (prevails(place, failure_tier, 0)) mark_failed(place.cell, message);
}

void Walk::mark_failed(Index cell, const std::string& message) {
  mark(cell, Status::failed, 0, 0);
  for (std::vector<float>& column : values_.metrics) column[cell] = not_a_number;
  messages_[cell] = message.substr(0, longest_message);
}

void Walk::mark(Index cell, Status status, std::size_t reason, std::size_t bottleneck) {
  values_.status[cell] = static_cast<std::uint8_t>(status);
  values_.reason[cell] = static_cast<std::uint8_t>(reason);
  values_.bottleneck[cell] = static_cast<std::uint8_t>(bottleneck);
}

void Walk::summarise(const Box& cells, const Shape& tile) {
  for (Index cell = 0; cell < shortfalls_.size(); ++cell) {
    if (values_.reason[cell] != 0)
      values_.nearest[values_.reason[cell]].keep_nearer(shortfalls_[cell]);
  }
  const Box whole_tile{.origin = cells.origin, .extent = tile};
  const Shape shape = sweep_.shape();
  for (auto& [cell, message] : messages_) {
    if (static_cast<Status>(values_.status[cell]) != Status::failed) continue;
    values_.failures.push_back({flatten(whole_tile.position(cell), shape), std::move(message)});
  }
}

}  // namespace isopleth
