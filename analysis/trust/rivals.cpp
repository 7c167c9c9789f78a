#include "analysis/trust/rivals.hpp"

#include <bit>

#include <boost/container_hash/hash.hpp>

#include "analysis/plan_points.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

constexpr std::size_t most_cells_read = 256;

Position cell_at(const Position& place, const Sweep& sweep) {
  return {place.begin(), place.begin() + static_cast<std::ptrdiff_t>(sweep.rank)};
}

/// Plans that differ only in something moot have the same.
std::size_t digest_of(const Outcome& outcome, const Verdict& verdict) {
  std::size_t digest = verdict.qualifies ? 1 : 0;
  boost::hash_combine(digest, std::bit_cast<std::uint64_t>(verdict.score));
  for (const double metric : outcome.metrics)
    boost::hash_combine(digest, std::bit_cast<std::uint64_t>(metric));
  return digest;
}

}  // namespace

double excess_over(double best, double score) {
  return score == best ? 0 : (score - best) / std::abs(best == 0 ? score : best);
}

RivalSearch::RivalSearch(const Cube& cube, const Sweep& sweep, Referee& referee,
                         VariedConstants& varied, Box region)
    : sweep_(sweep),
      referee_(referee),
      varied_(varied),
      scan_(cube, {}),
      region_(std::move(region)),
      is_by_events_(sweep.options.fidelity != Fidelity::analytic),
      reads_cube_(is_by_events_ || sweep.objective ||
                  count_of(cube.summary().counts, Status::pending) > 0) {
  for (const Axis& axis : sweep.searched()) {
    region_.origin.push_back(0);
    region_.extent.push_back(axis.size());
    scan_.need("best_" + axis.name);
  }
  for (const std::size_t metric : referee.metrics()) {
    const auto stored = index_named(scan_.variables(), sweep.spec().metrics[metric].name);
    if (stored && is_by_events_) scan_.need(*stored);
  }
}

const RivalSearch::StoredCell* RivalSearch::stored_at(const Position& cell) {
  if (const auto known = cells_.find(cell); known != cells_.end()) return &known->second;
  if (reads_cube_ && cells_.size() == most_cells_read) return nullptr;
  StoredCell& stored = cells_[cell] = {.place = cell};
  if (!reads_cube_) return &stored;
  scan_.move_to(cell);
  stored.status = scan_.status();
  std::ranges::copy(winner_of(sweep_, scan_.cube().layout(), scan_.current()),
                    std::back_inserter(stored.place));
  for (const std::size_t metric : referee_.metrics()) {
    const auto variable = index_named(scan_.variables(), sweep_.spec().metrics[metric].name);
    stored.metrics.push_back(variable ? scan_.current()[*variable] : no_value);
  }
  return &stored;
}

Verdict RivalSearch::judge_outcome(const Rival& rival, Outcome outcome) {
  for (std::size_t i = 0; i < rival.ratios.size(); ++i)
    outcome.metrics[referee_.metrics()[i]] *= rival.ratios[i];
  return referee_.judge(rival.place, rival.plan.point, outcome);
}

Verdict RivalSearch::judge(Rival& rival, Shift shift) {
  for (std::size_t i = 0; i < rival.centre.size(); ++i) shift[i] += rival.centre[i];
  return judge_outcome(rival, varied_.evaluate(rival.plan, shift));
}

/// No ratio mends a verdict of yes or no. Where the two fidelities give different ones, the plan is
/// near a limit, and is moved to a stack just across it.
bool RivalSearch::reconcile_with_events(Rival& rival, const Outcome& usual) {
  const StoredCell& cell = cells_.at(cell_at(rival.place, sweep_));
  const auto agrees = [&](const Outcome& outcome) {
    if (!rival.is_stored) {
      rival.ratios = usual_ratios_;
      const Verdict verdict = judge_outcome(rival, outcome);
      return !verdict.is_eligible || verdict.objective >= cell.objective;
    }
    rival.ratios.clear();
    for (const std::size_t metric : referee_.metrics()) {
      const double stored = cell.metrics[rival.ratios.size()];
      const double ratio = stored / outcome.metrics[metric];
      if (sweep_.spec().metrics[metric].purpose == Purpose::requirement &&
          stored != outcome.metrics[metric])
        return false;
      rival.ratios.push_back(std::isnormal(ratio) ? ratio : 1);
    }
    return judge_outcome(rival, outcome).is_eligible;
  };
  if (agrees(usual)) return true;
  if (!usual.feasible) return false;
  constexpr std::size_t pairs = 3;
  const std::vector<Shift> directions = varied_.draw(pairs);
  for (const double length : {0.125, 0.25, 0.5, 1.0}) {
    for (const Shift& direction : directions) {
      rival.centre = direction;
      for (double& part : rival.centre) part *= length;
      if (agrees(varied_.evaluate(rival.plan, rival.centre))) return true;
    }
  }
  return false;
}

std::optional<Rival> RivalSearch::rival_at(const Position& place) {
  const Position position = cell_at(place, sweep_);
  const StoredCell* cell = stored_at(position);
  if (cell == nullptr || (cell->status != Status::ok && cell->status != Status::infeasible))
    return std::nullopt;
  const PointValues* point = referee_.point_at(place);
  if (point == nullptr) return std::nullopt;
  Rival rival{.place = place,
              .cell = flatten(position, sweep_.shape()),
              .is_stored = cell->status == Status::ok && cell->place == place,
              .plan = varied_.plan_at(*point)};
  Outcome outcome = varied_.evaluate(rival.plan);
  if (is_by_events_ && !reconcile_with_events(rival, outcome)) return std::nullopt;
  if (!rival.centre.empty()) outcome = varied_.evaluate(rival.plan, rival.centre);
  rival.usual = judge_outcome(rival, outcome);
  last_outcome_ = digest_of(outcome, rival.usual);
  if (rival.is_stored) cells_.at(position).objective = rival.usual.objective;
  return rival;
}

// NOLINTNEXTLINE(misc-no-recursion): once, for the plan that its cell holds.
void RivalSearch::visit(const Position& place) {
  const StoredCell* cell = stored_at(cell_at(place, sweep_));
  if (cell == nullptr) return;
  if (cell->status == Status::ok && cell->place != place) visit(cell->place);
  if (!visited_.insert(place).second) return;
  double distance = unbounded;
  std::optional<Rival> rival;
  try {
    rival = rival_at(place);
  } catch (const InputError&) {
    return;
  }
  if (rival && !std::isnan(rival->usual.score) && outcomes_seen_.insert(last_outcome_).second) {
    // Of the plans that would win if they qualified, the best are the furthest from it.
    const double behind = excess_over(winning_score_, rival->usual.score);
    const double in_its_cell = excess_over(cell->objective, rival->usual.objective);
    distance = std::fmax(std::max(behind, -behind / 2), in_its_cell) + rival->usual.miss;
  }
  if (std::isfinite(distance)) {
    found_.emplace_back(distance, visited_.size(), place);
  } else {
    distance = unbounded;
  }
  frontier_.emplace(distance, visited_.size(), place);
}

/// Along each dimension: every value near the plan's own, and ever fewer further away.
void RivalSearch::visit_neighbours(const Position& place, std::size_t tries) {
  constexpr Index all_within = 8;
  const Index longest = place.empty() ? 0 : std::ranges::max(region_.extent);
  for (Index step = 1; step < longest; step += step < all_within ? 1 : step) {
    for (std::size_t i = 0; i < place.size(); ++i) {
      for (const Index position : {place[i] - step, place[i] + step}) {
        if (position - region_.origin[i] >= region_.extent[i] || visited_.size() >= tries) continue;
        Position neighbour = place;
        neighbour[i] = position;
        visit(neighbour);
      }
    }
  }
}

/// A candidate comes after the plan that its cell holds, which it must beat first.
std::vector<Rival> RivalSearch::gather(const std::vector<Position>& places) {
  std::vector<Rival> rivals;
  std::set<Position> taken;
  for (const Position& place : places) {
    const StoredCell& cell = cells_.at(cell_at(place, sweep_));
    for (const Position& one : {cell.status == Status::ok ? cell.place : place, place}) {
      if (!taken.insert(one).second) continue;
      if (std::optional<Rival> rival = rival_at(one)) rivals.push_back(std::move(*rival));
    }
  }
  return rivals;
}

std::vector<Rival> RivalSearch::find(std::span<const Index> leaders, std::size_t tries,
                                     std::size_t most) {
  const Position first = stored_at(unflatten(leaders.front(), sweep_.shape()))->place;
  const std::optional<Rival> winner = rival_at(first);
  if (!winner || !winner->usual.qualifies)
    throw InputError("the closed form does not reproduce the winner");
  winning_score_ = winner->usual.score;
  usual_ratios_ = winner->ratios;

  // Its neighbours all stay, since it may take a far worse plan to qualify where it does not.
  visit(first);
  visit_neighbours(first, tries / 2);
  const auto neighbours = static_cast<std::ptrdiff_t>(std::min(found_.size(), most / 2));
  for (const Index leader : leaders.first(std::min(leaders.size(), tries / 8))) {
    if (const StoredCell* cell = stored_at(unflatten(leader, sweep_.shape()))) visit(cell->place);
  }
  while (!frontier_.empty() && visited_.size() < tries)
    visit_neighbours(std::get<Position>(frontier_.extract(frontier_.begin()).value()), tries);

  std::sort(found_.begin() + neighbours, found_.end());
  found_.resize(std::min(found_.size(), most));
  std::ranges::sort(found_);
  std::vector<Position> places = {first};
  for (const Lead& lead : found_) places.push_back(std::get<Position>(lead));
  return gather(places);
}

}  // namespace isopleth
