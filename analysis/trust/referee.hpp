// Judges a plan that has been evaluated anew as its sweep would, and then as a question to the cube
// would.
#pragma once

#include "analysis/best.hpp"
#include "sweeps/frame.hpp"

namespace isopleth {

struct Verdict {
  /// Whether it runs and meets the `where` of `[optimize]`, and then the question's conditions too.
  bool is_eligible = false, qualifies = false;
  /// Less is better: by `[optimize]`, by the goal, and by the goal that has the last word.
  double objective = 0, score = no_value, last_score = no_value;
  /// Roughly how far it is from qualifying, as a share.
  double miss = 0;
};

class Referee {
 public:
  Referee(const Cube& cube, const Sweep& sweep, const BestQuestion& question);

  /// False if the question reads something that the model does not give, such as an error.
  [[nodiscard]] bool can_judge() const { return can_judge_; }
  /// Those that it reads.
  [[nodiscard]] const std::vector<std::size_t>& metrics() const { return metrics_; }

  /// `place` has a position on each dimension. Null where the sweep's formulas rule it out.
  const PointValues* point_at(const Position& place);

  Verdict judge(const Position& place, const PointValues& point, const Outcome& outcome);

 private:
  struct Condition {
    Expression expression;
    bool reads_results;
  };
  /// A variable of the cube, and that of the sweep whose value it holds.
  struct Column {
    std::size_t in_scan, in_sweep;
    /// Names are stored as codes from 1.
    double offset;
  };

  /// Whether the formula reads any result.
  bool bind(const std::string& formula);
  bool meets(const std::vector<Condition>& conditions, Verdict& verdict) const;

  const Sweep& sweep_;
  Scan scan_;
  Frame frame_;
  Score score_, last_score_;
  std::optional<Expression> objective_;
  std::vector<Expression> require_;
  std::vector<Condition> where_, conditions_;
  std::vector<Column> columns_;
  std::vector<std::size_t> metrics_;
  std::optional<std::size_t> attainment_;
  Row row_;
  bool can_judge_ = true;
};

}  // namespace isopleth
