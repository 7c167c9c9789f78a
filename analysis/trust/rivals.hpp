// The plans that could take a winner's place on another stack: those nearly as good, and those that
// just fail to qualify, in any cell and among any cell's candidates. The search spreads from the
// leading cells, always from the most threatening plan so far, and so reads little of the cube.
#pragma once

#include <set>

#include "analysis/trust/referee.hpp"
#include "analysis/trust/varied_constants.hpp"

namespace isopleth {

struct Rival {
  Position place;
  Index cell = 0;
  /// Whether it is the plan that the cube holds for its cell.
  bool is_stored = false;
  VariedPlan plan;
  /// For a cube made by events. These are the stored values over the closed form's, for each of the
  /// referee's metrics, and the nearest stack on which the closed form agrees with the cube.
  std::vector<double> ratios{};
  Shift centre{};
  /// With the constants as they are.
  Verdict usual{};
};

class RivalSearch {
 public:
  /// Rivals differ from the winner only within `region`.
  RivalSearch(const Cube& cube, const Sweep& sweep, Referee& referee, VariedConstants& varied,
              Box region);

  /// The winner, which is the first of `leaders`, and then about `most` others, of `tries` that are
  /// evaluated. Throws an `InputError` that says why, if the winner cannot be judged.
  std::vector<Rival> find(std::span<const Index> leaders, std::size_t tries, std::size_t most);

  Verdict judge(Rival& rival, Shift shift);

 private:
  struct StoredCell {
    Status status = Status::ok;
    Position place{};
    /// For each of the referee's metrics; NaN where it is not stored.
    std::vector<double> metrics{};
    double objective = no_value;
  };
  /// How far a plan is from winning, when it was found, and where it is.
  using Lead = std::tuple<double, std::size_t, Position>;

  /// Null once too many have been read.
  const StoredCell* stored_at(const Position& cell);
  std::optional<Rival> rival_at(const Position& place);
  Verdict judge_outcome(const Rival& rival, Outcome outcome);
  bool reconcile_with_events(Rival& rival, const Outcome& usual);
  void visit(const Position& place);
  void visit_neighbours(const Position& place, std::size_t tries);
  std::vector<Rival> gather(const std::vector<Position>& places);

  const Sweep& sweep_;
  Referee& referee_;
  VariedConstants& varied_;
  Scan scan_;
  /// Over all dimensions.
  Box region_;
  bool is_by_events_, reads_cube_;
  std::map<Position, StoredCell> cells_;
  std::vector<double> usual_ratios_;
  double winning_score_ = no_value;
  std::set<Position> visited_;
  std::set<std::size_t> outcomes_seen_;
  std::size_t last_outcome_ = 0;
  std::vector<Lead> found_;
  std::set<Lead> frontier_;
};

/// By what share `score` is worse than `best`.
double excess_over(double best, double score);

}  // namespace isopleth
